/*
 * blame.h
 *		Catching the errors that are one event's fault.
 */
#ifndef SR_PIPELINE_BLAME_H
#define SR_PIPELINE_BLAME_H

#include "base/attempt.h"
#include "pipeline/event.h"

/* False for an outage, a cancel, a missing privilege and the like */
extern bool SrBlamesData(int sqlstate);

/* SrEventFail, for an error that was caught */
extern void SrEventRefuse(SrEvent *event, const ErrorData *raised);

/*
 * Fill in rows of nulls from the events' packed rows; without rows, the events'
 * own.  An event fails if a type has changed so that its value does not fit.
 */
extern void SrUnpackEvents(SrUnpacker *unpacker, SrEvent *events, int count,
						   SrRow *rows);

#endif
