/*
 * attempt.h
 *		Running a function, and catching its error.
 */
#ifndef SR_BASE_ATTEMPT_H
#define SR_BASE_ATTEMPT_H

/*
 * The work runs in a subtransaction, so an error undoes it.  The error is then
 * returned if "catches" says so, and raised again if not.  Returns NULL if
 * there was none.  The work and the error are in the current memory context.
 */
extern ErrorData *SrAttempt(void (*work)(void *), void *arg,
							bool (*catches)(int sqlstate));

/*
 * The same without a subtransaction, which a parallel query cannot start.  It
 * is only for catching a remote registry's client's own errors: the client
 * holds no lock or file when it raises them.
 */
extern ErrorData *SrAttemptRequest(void (*request)(void *), void *arg,
								   bool (*catches)(int sqlstate));

/* For "catches": true of every error but a cancel */
extern bool SrIsNoCancel(int sqlstate);

#endif
