/*
 * mode.c
 *		Compatibility modes.
 */
#include "postgres.h"

#include "compat/mode.h"

const SrKeyword sr_mode_keywords[] = {
	{"NONE", SR_MODE_NONE, false},
	{"DISABLED", SR_MODE_DISABLED, false},
	{"BACKWARD", SR_MODE_BACKWARD, false},
	{"BACKWARD_ALL", SR_MODE_BACKWARD_ALL, false},
	{"BACKWARD_TRANSITIVE", SR_MODE_BACKWARD_ALL, false},
	{"FORWARD", SR_MODE_FORWARD, false},
	{"FORWARD_ALL", SR_MODE_FORWARD_ALL, false},
	{"FORWARD_TRANSITIVE", SR_MODE_FORWARD_ALL, false},
	{"FULL", SR_MODE_FULL, false},
	{"FULL_ALL", SR_MODE_FULL_ALL, false},
	{"FULL_TRANSITIVE", SR_MODE_FULL_ALL, false},
	{NULL, 0, false},
};

const SrKeyword sr_minimum_mode_keywords[] = {
	{"none", SR_MODE_NONE, false},
	{"backward", SR_MODE_BACKWARD, false},
	{"forward", SR_MODE_FORWARD, false},
	{"full", SR_MODE_FULL, false},
	{NULL, 0, false},
};
