/*
 * apply.c
 *		Applying a slice, and finding the events that the target refuses.
 *
 * Only a subtransaction can catch an error.  One for each event would be slow,
 * so events share one for as long as none of them fails.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/quick.h"
#include "pipeline/blame.h"
#include "pipeline/sink/apply.h"
#include "pipeline/sink/output.h"
#include "pipeline/sink/screen.h"

/* Small payloads can make large rows, so rows are written at this size. */
#define MAX_DECODED_BYTES ((Size) 30 * 1024 * 1024)

/* Holds a slice of small rows without going back to malloc. */
#define ROWS_BLOCK_SIZE ((Size) 1024 * 1024)

typedef struct ChangeGroup
{
	SrSink *sink;
	const SrChange *changes;
	int count;
} ChangeGroup;

SrSink *
SrSinkCreate(SrTargetTable *target, const SrSinkSteps *steps)
{
	SrSink *sink = palloc0(sizeof(SrSink));

	sink->target = target;
	sink->steps = steps;
	return sink;
}

static bool
Screen(SrSink *sink, const SrChange *change, SrError *error)
{
	ListCell *cell;

	if (!(SR_QUICK_PATHS || sink->steps->folds) ||
		change->action != SR_ACTION_WRITE || change->nested != NIL)
		return true;
	if (sink->output == NULL)
		return SrScreenRow(sink->screen, &change->row, change->unchanged,
						   error);
	foreach(cell, change->rows)
	{
		if (!SrScreenRow(sink->screen, lfirst(cell), change->unchanged, error))
			return false;
	}
	return true;
}

static bool
ReadChange(SrSink *sink, SrEvent *event, SrError *error)
{
	SrChange *change = &sink->changes[sink->count];

	*change = (SrChange){.event = event, .action = SR_ACTION_WRITE};
	if (!sink->steps->read(sink, change, error))
		return false;
	if (sink->output != NULL && event->outcome != SR_SKIPPED &&
		!SrOutputChange(sink->output, change, error))
		return false;
	if (event->outcome == SR_SKIPPED)
		return true;
	change->refused = !Screen(sink, change, error);
	if (!change->refused || sink->steps->folds)
		sink->count++;
	return !change->refused;
}

/* If this raises an error, the event at fault is sink->next. */
static void
ReadChanges(void *arg)
{
	SrSink *sink = arg;

	while (sink->next < sink->end)
	{
		SrError error;

		CHECK_FOR_INTERRUPTS();
		if (sink->next->outcome == SR_PENDING &&
			!ReadChange(sink, sink->next, &error))
		{
			if (error.must_raise)
				SrRaise(&error);
			SrEventFail(sink->next, &error);
		}
		sink->next++;
		if (MemoryContextMemAllocated(sink->rows, false) > MAX_DECODED_BYTES)
			break;
	}
}

/* If this raises an error before it has started, no event is at fault. */
static void
ReadAndTransform(void *arg)
{
	SrSink *sink = arg;
	SrTransformScope scope;

	sink->output = NULL;
	SrTransformEnter(sink->target->pipeline, &scope);
	sink->output = SrOutputStart(sink->target);
	ReadChanges(sink);
	SrTransformLeave(&scope);
}

/* Reading writes nothing, so a rollback keeps the changes so far. */
static void
ReadSome(SrSink *sink)
{
	bool transforms = sink->target->output != NULL;
	ErrorData *error;

	sink->count = 0;
	while ((error = SrAttempt(transforms ? ReadAndTransform : ReadChanges, sink,
							  SrBlamesData)) != NULL)
	{
		if (transforms && sink->output == NULL)
			ReThrowError(error);
		SrEventRefuse(sink->next++, error);
		if (sink->next == sink->end ||
			MemoryContextMemAllocated(sink->rows, true) > MAX_DECODED_BYTES)
			break;
	}
}

static void
WriteGroup(void *arg)
{
	ChangeGroup *group = arg;

	group->sink->steps->write(group->sink, group->changes, group->count);
	CommandCounterIncrement();
}

/* A size at which about half of the groups get through */
static int64
GroupSize(const SrSink *sink)
{
	if (sink->refused == 0)
		return PG_INT32_MAX;
	return 1 + sink->accepted * 2 / (sink->refused * 3);
}

/* Write in groups.  One that fails is halved until its bad change is found. */
static void
WriteChanges(const SrChange *changes, int count, void *arg)
{
	SrSink *sink = arg;
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "pipeline attempt", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int suspects = 0; /* one of the next so many changes is known to be bad */

	for (int next = 0; next < count; MemoryContextReset(scratch))
	{
		int64 size = suspects > 0 ? (suspects + 1) / 2 : GroupSize(sink);
		ChangeGroup group = {sink, changes + next,
							 (int) Min(size, count - next)};
		ErrorData *error = SrAttempt(WriteGroup, &group, SrBlamesData);

		/* Count it here, since each of its halves may succeed. */
		if (error != NULL && suspects == 0)
			sink->refused++;
		if (error == NULL)
		{
			sink->accepted += group.count;
			next += group.count;
			suspects = Max(suspects - group.count, 0);
		}
		else if (group.count > 1)
			suspects = group.count;
		else
		{
			SrChange *bad = &sink->changes[next];

			if (!bad->refused)
				SrEventRefuse(bad->event, error);

			/* It is written once more, so that its key learns of it. */
			if (bad->refused || !sink->steps->folds)
				next++;
			bad->refused = true;
			suspects = 0;
		}
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

void
SrStartSink(SrSink *sink)
{
	SrTargetTable *target = sink->target;
	MemoryContext caller = MemoryContextSwitchTo(target->context);

	/* The first block is kept, which spares large slices many page faults. */
	Size block_size = sink->steps->folds ? MAX_DECODED_BYTES : ROWS_BLOCK_SIZE;

	if (target->desc == NULL)
	{
		SrTargetDescribe(target);
		sink->state = sink->steps->start(target);
		if (OidIsValid(target->pipeline->target))
			sink->screen = SrScreenCreate(target->pipeline->target,
										  SrWrittenTable(target)->desc);
	}

	/* This kind of context does not round sizes up to a power of two. */
	if (sink->rows == NULL)
		sink->rows =
			GenerationContextCreate(target->context, "pipeline rows",
									block_size, block_size, block_size);
	MemoryContextSwitchTo(caller);
}

void
SrReadSlice(SrSink *sink, SrSlice *slice, SrChangesCallback callback, void *arg)
{
	MemoryContext caller = CurrentMemoryContext;

	SrStartSink(sink);
	sink->next = slice->events;
	sink->end = slice->events + slice->count;
	sink->changes = palloc(slice->count * sizeof(SrChange));

	MemoryContextSwitchTo(sink->rows);
	while (sink->next < sink->end)
	{
		ReadSome(sink);
		callback(sink->changes, sink->count, arg);
		MemoryContextReset(sink->rows);
	}
	MemoryContextSwitchTo(caller);
}

void
SrApplySlice(SrSink *sink, SrSlice *slice)
{
	SrReadSlice(sink, slice, WriteChanges, sink);
}
