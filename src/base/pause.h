/*
 * pause.h
 *		Waiting for a while.
 */
#ifndef SR_BASE_PAUSE_H
#define SR_BASE_PAUSE_H

/* Sleep, unless the query is cancelled. */
extern void SrPause(long milliseconds);

#endif
