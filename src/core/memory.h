/* Room in the address space, for libraries that crash or hang when they are refused memory. */
#pragma once

#include "core/error.h"

/* FAILED unless that many more bytes can be had. `user` is what needs them. */
Status memory_check_room(size_t bytes, const char *user);

/* After taking `bytes`: under a cap, FAILED unless some is left for libraries and the stack. */
Status memory_check_margin(size_t bytes);

/* FAILED, with a message that names the process's cap, if it has one. */
Status memory_refuse(double bytes, const char *user);
