/*
 * mode.h
 *		Compatibility modes.
 */
#ifndef SR_MODE_H
#define SR_MODE_H

#include "base/keyword.h"

/* Confluent spells the _ALL modes _TRANSITIVE. */
typedef enum SrMode
{
	SR_MODE_NONE,
	SR_MODE_DISABLED,
	SR_MODE_BACKWARD,
	SR_MODE_BACKWARD_ALL,
	SR_MODE_FORWARD,
	SR_MODE_FORWARD_ALL,
	SR_MODE_FULL,
	SR_MODE_FULL_ALL
} SrMode;

/* Accepts both spellings; SrKeywordName gives Glue's. */
extern const SrKeyword sr_mode_keywords[];

/* The modes that the gate can ask for: none, backward, forward and full */
extern const SrKeyword sr_minimum_mode_keywords[];

#endif
