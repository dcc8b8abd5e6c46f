/* How work is cut into tasks, from the times measured so far. None of it can change a result. */
#pragma once

#include "runtime/shard/task.h"

typedef struct {
    const Farm *farm;
    size_t ranks;
    double started, longest_task;
    double simulating, merging, pieces, items; /* totals that forget old tasks */
} Pace;

void pace_note(Pace *pace, const Label *report);

/* The seconds that a task may take. */
double pace_quantum(const Pace *pace);

/* Whether so few items are left that their pieces should be shared out. */
bool pace_should_split(const Pace *pace, size_t unfinished);

/* How many whole items make a task, when `waiting` are with no rank. */
size_t pace_items(const Pace *pace, size_t waiting);

/* How many of an item's `available` pieces make a task. */
size_t pace_pieces(const Pace *pace, size_t available, size_t unfinished);
