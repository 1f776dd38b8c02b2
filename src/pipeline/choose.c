/*
 * choose.c
 *		Applying a condition to a pipeline's rows.
 *
 * A run tests every event, whatever its source.  A source may leave rows out
 * earlier, but only to save work.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "pipeline/blame.h"
#include "pipeline/choose.h"
#include "pipeline/query_settings.h"
#include "pipeline/source.h"

struct SrChooser
{
	const SrSourceMethods *source;
	void *policy;	   /* NULL without row security */
	SrRowTest *filter; /* may be NULL */
	List *filter_settings;

	/* The events left to test; after an error, next is the one at fault */
	SrEvent *next;
	SrEvent *end;
};

SrChooser *
SrChooserCreate(const SrPipeline *pipeline, TupleDesc desc)
{
	const SrSourceOptions *options = pipeline->options;
	SrChooser *chooser = palloc0(sizeof(SrChooser));

	chooser->source = SrSourceMethodsOf(options->source);
	chooser->policy = chooser->source->open_policy(options->source);
	if (options->filter != NULL)
	{
		/* Planning looks up the names in the bodies of SQL functions. */
		int guc_level = SrUseQuerySettings(pipeline->filter_settings);

		chooser->filter_settings = pipeline->filter_settings;
		chooser->filter = SrRowTestCreate(
			SrFilterRestore(options->source, options->filter), desc);
		AtEOXact_GUC(true, guc_level);
	}
	return chooser;
}

static void
FilterRest(void *arg)
{
	SrChooser *chooser = arg;

	for (; chooser->next < chooser->end; chooser->next++)
	{
		CHECK_FOR_INTERRUPTS();
		if (chooser->next->outcome == SR_PENDING &&
			!SrRowPasses(chooser->filter, &chooser->next->source))
			chooser->next->outcome = SR_HIDDEN;
	}
}

/* Row security comes first, so that the filter sees no row that it hides. */
void
SrChooseEvents(SrChooser *chooser, SrSlice *slice)
{
	if (chooser->policy != NULL && slice->count > 0)
		chooser->source->hide(chooser->policy, slice->events, slice->count);
	SrFilterEvents(chooser, slice);
}

void
SrFilterEvents(SrChooser *chooser, SrSlice *slice)
{
	ErrorData *error;
	int guc_level;

	if (chooser->filter == NULL || slice->count == 0)
		return;

	guc_level = SrUseQuerySettings(chooser->filter_settings);
	chooser->next = slice->events;
	chooser->end = slice->events + slice->count;
	while ((error = SrAttempt(FilterRest, chooser, SrBlamesData)) != NULL)
	{
		error->message =
			psprintf("the filter fails on the row: %s", error->message);
		SrEventRefuse(chooser->next++, error);
	}
	AtEOXact_GUC(true, guc_level);
}

typedef struct Trial
{
	SrRowTest *test;
	SrRow row;
	bool passes;
} Trial;

static void
TryRow(void *arg)
{
	Trial *trial = arg;

	trial->passes = SrRowPasses(trial->test, &trial->row);
}

bool
SrRowMayPass(SrRowTest *test, TupleTableSlot *slot)
{
	Trial trial = {test, {slot->tts_values, slot->tts_isnull}, true};

	slot_getallattrs(slot);
	if (SrRowTestCanFail(test))
		(void) SrAttempt(TryRow, &trial, SrIsNoCancel);
	else
		TryRow(&trial);
	return trial.passes;
}
