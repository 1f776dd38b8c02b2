/*
 * attempt.c
 *		Running a function, and catching its error.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "base/attempt.h"

ErrorData *
SrAttempt(void (*work)(void *), void *arg, bool (*catches)(int sqlstate))
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		work(arg);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL && !catches(error->sqlerrcode))
		ReThrowError(error);
	return error;
}

ErrorData *
SrAttemptRequest(void (*request)(void *), void *arg,
				 bool (*catches)(int sqlstate))
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		request(arg);
	}
	PG_CATCH();
	{
		if (!catches(geterrcode()))
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	return error;
}

bool
SrIsNoCancel(int sqlstate)
{
	return sqlstate != ERRCODE_QUERY_CANCELED;
}
