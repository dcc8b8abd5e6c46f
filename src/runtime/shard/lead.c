/* Rank 0: keeps two tasks with every worker, and works one of its own between times. */
#include "core/clock.h"
#include "runtime/shard/board.h"

/* With more ranks, prompt answers are worth more than rank 0's own share of the work. */
enum { MOST_RANKS_WITH_WORKING_ROOT = 64, DEPTH = 2 };
static const double SERVING_GAP = 100e-6, LONGEST_IDLE = 0.02; /* seconds */

typedef struct {
    Loan loans[DEPTH];
    size_t count;
    bool recalled;
} Seat;

typedef struct {
    Board board;
    Seat *seats;
    size_t ranks, departed;
    Parcel *own; /* rank 0's task */
    bool stale;  /* something came in since tasks were last dealt */
    bool spoilt; /* a failure may have left the board half changed */
} Leader;

static Status settle(Leader *leader, size_t rank, Parcel *reply) {
    Seat *seat = &leader->seats[rank];
    Loan loan = seat->loans[0];
    seat->loans[0] = seat->loans[1];
    seat->count--;
    leader->stale = true;
    Status status = board_settle(&leader->board, loan, reply);
    leader->spoilt = status != OK;
    return status;
}

static Status collect(Leader *leader) {
    Hand *hand = leader->board.hand;
    if (leader->ranks > 1) TRY(post_poll(&hand->post));
    for (Parcel *parcel; (parcel = parcels_pop(&hand->post.arrived));) {
        bool departs = parcel->label.kind == PARCEL_HALT;
        leader->departed += departs;
        hand->halted |= departs;
        if (departs || leader->spoilt)
            post_recycle(&hand->post, parcel);
        else
            TRY(settle(leader, parcel->peer, parcel));
    }
    return OK;
}

/* When a rank has nothing to do, takes back the whole items that could be shared better. */
static Status recall(Leader *leader) {
    Board *board = &leader->board;
    size_t keep = pace_should_split(&board->pace, board->unfinished) ? 0 : 1;
    for (size_t rank = 0; rank < leader->ranks; rank++) {
        Seat *seat = &leader->seats[rank];
        size_t held = 0;
        for (size_t i = 0; i < seat->count; i++) held += seat->loans[i].whole;
        if (held <= keep || seat->recalled) continue;
        seat->recalled = true;
        if (rank == 0)
            board->hand->recalled = true;
        else
            TRY(post_signal(&board->hand->post, rank, PARCEL_RECALL));
    }
    return OK;
}

static Status deal_to(Leader *leader, size_t rank, bool *dealt) {
    Seat *seat = &leader->seats[rank];
    Parcel *task = NULL;
    TRY(board_lend(&leader->board, &seat->loans[seat->count], &task));
    *dealt = task != NULL;
    if (!task) return OK;
    seat->count++;
    seat->recalled = false;
    if (rank) return post_send(&leader->board.hand->post, rank, task);
    leader->own = task;
    leader->board.hand->recalled = false;
    return OK;
}

/* No rank gets a second task until each has a first. */
static Status deal(Leader *leader) {
    leader->stale = false;
    for (size_t depth = 0; depth < DEPTH; depth++) {
        size_t first = depth > 0 || leader->ranks > MOST_RANKS_WITH_WORKING_ROOT;
        for (size_t rank = first; rank < leader->ranks; rank++) {
            bool dealt = true;
            if (leader->seats[rank].count == depth) TRY(deal_to(leader, rank, &dealt));
            if (!dealt) return depth == 0 ? recall(leader) : OK;
        }
    }
    return OK;
}

static Status serve(void *context) {
    Leader *leader = context;
    Hand *hand = leader->board.hand;
    const Spread *spread = leader->board.spread;
    TRY(collect(leader));
    if (leader->stale && !(hand->halted && leader->board.advanced)) TRY(deal(leader));
    Status status = spread->tick(spread->context, &leader->board);
    if (status == STOPPED || (spread->interrupted && spread->interrupted())) hand->halted = true;
    hand->attend_at = clock_seconds() + SERVING_GAP;
    return status == STOPPED ? OK : status;
}

static Status work_own_task(Leader *leader) {
    Hand *hand = leader->board.hand;
    Parcel *reply = NULL;
    Status status = hand_work(hand, leader->own, &reply);
    post_recycle(&hand->post, leader->own);
    leader->own = NULL;
    if (status == OK) return settle(leader, 0, reply);
    post_recycle(&hand->post, reply);
    return status;
}

static Status await_replies(Leader *leader) {
    Hand *hand = leader->board.hand;
    double since = clock_seconds();
    while (!hand->post.arrived.first && clock_seconds() < since + LONGEST_IDLE) {
        shard_idle(since);
        TRY(post_poll(&hand->post));
    }
    shard_note_wait(since);
    return OK;
}

static Status direct(Leader *leader) {
    Board *board = &leader->board;
    TRY(board_open(board));
    while (board->unfinished && !board->hand->halted) {
        TRY(serve(leader));
        if (leader->own && !(board->hand->halted && board->advanced))
            TRY(work_own_task(leader));
        else if (board->unfinished && !board->hand->halted)
            TRY(await_replies(leader));
    }
    return OK;
}

/* Halts the workers, and takes in what they have done. The first failure is the one reported. */
static Status dismiss(Leader *leader, Status status) {
    Post *post = &leader->board.hand->post;
    post_recycle(post, leader->own);
    leader->spoilt |= status != OK;
    for (size_t rank = 1; rank < leader->ranks; rank++) TRY(post_signal(post, rank, PARCEL_HALT));
    while (leader->departed + 1 < leader->ranks) {
        TRY(await_replies(leader));
        Status collected = collect(leader);
        if (status == OK) status = collected;
    }
    TRY(post_close(post));
    return status;
}

Status farm_lead(Hand *hand, const Spread *spread, size_t ranks) {
    SCRATCH(scratch);
    Pace pace = {hand->farm, ranks, clock_seconds(), .longest_task = spread->longest_task};
    Leader leader = {.board = {hand, spread, .pace = pace}, .ranks = ranks, .stale = true};
    hand->attend = serve;
    hand->context = &leader;
    Status status = NEW(&scratch, leader.seats, ranks);
    status = dismiss(&leader, status == OK ? direct(&leader) : status);
    if (status == OK && leader.board.unfinished) status = FAIL(STOPPED, "stopped");
    status = spread->close(spread->context, &leader.board, status);
    board_free(&leader.board);
    hand->context = NULL;
    return status;
}
