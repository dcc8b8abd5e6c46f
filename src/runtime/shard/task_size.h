/* How work is cut into tasks, from the times measured so far. None of it can change a result. */
#pragma once

#include "runtime/shard/task.h"

typedef struct {
    const Farm *farm;
    size_t ranks;
    double started, longest_task;
    double simulating, merging, pieces, items; /* totals that forget old tasks */
} TaskSizer;

void sizer_note(TaskSizer *sizer, const MessageHeader *report);

/* The seconds that a task may take. */
double sizer_quantum(const TaskSizer *sizer);

/* Whether so few items are left that their pieces should be shared out. */
bool sizer_should_split(const TaskSizer *sizer, size_t unfinished);

/* How many whole items make a task, when `waiting` are with no rank. */
size_t sizer_items(const TaskSizer *sizer, size_t waiting);

/* How many of an item's `available` pieces make a task. */
size_t sizer_pieces(const TaskSizer *sizer, size_t available, size_t unfinished);
