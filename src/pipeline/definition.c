/*
 * definition.c
 *		Completing, comparing and showing a pipeline's arguments.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/extension.h"
#include "base/saved.h"
#include "pipeline/definition.h"
#include "pipeline/query_settings.h"
#include "pipeline/sink.h"
#include "pipeline/source.h"
#include "table/filter.h"
#include "table/source.h"

SR_FUNCTION(sr_given_options);

static List *
DistinctNames(List *names)
{
	List *distinct = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		if (SrFindName(distinct, lfirst(cell)) < 0)
			distinct = lappend(distinct, lfirst(cell));
	}
	return distinct;
}

void
SrPipelineSaveFilter(SrPipeline *pipeline)
{
	SrSourceOptions *options = pipeline->options;
	SrFilter *filter;

	if (options->filter == NULL)
		return;
	filter = SrFilterParse(options->source, options->filter, "filter");
	options->filter = SrFilterSave(filter);
	pipeline->filter_settings =
		SrFilterIsBuiltIn(filter) ? NIL : SrCurrentQuerySettings();
}

void
SrCheckRunLimits(int batch_size, double max_bad_share)
{
	if (batch_size < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("batch_size must be at least 1"));
	if (!(max_bad_share >= 0 && max_bad_share <= 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_bad_share must be between 0 and 1"));
}

void
SrPipelineComplete(SrPipeline *pipeline)
{
	const SrSourceOptions *options = pipeline->options;
	List *columns;

	pipeline->target_key = DistinctNames(pipeline->target_key);
	pipeline->order_by = DistinctNames(pipeline->order_by);
	SrCheckRunLimits(pipeline->batch_size, pipeline->max_bad_share);
	SrSourceMethodsOf(options->source)->set_defaults(pipeline);

	/* An empty name turns down the source's default. */
	if (pipeline->key_column != NULL && pipeline->key_column[0] == '\0')
		pipeline->key_column = NULL;
	if (pipeline->key_column == NULL && pipeline->key_format == SR_KEY_AUTO)
		pipeline->key_format = SR_KEY_PLAIN;

	columns = SrSinkMethodsOf(pipeline)->source_columns(pipeline);
	SrSourceCheck(options);

	pipeline->early_filter = NULL;
	if (options->filter != NULL)
	{
		SrFilter *filter = SrFilterRestore(options->source, options->filter);

		columns = list_concat(columns, filter->columns);
		if (SrFilterIsBuiltIn(filter))
			pipeline->early_filter = options->filter;
	}
	else
		pipeline->filter_settings = NIL;
	pipeline->source_columns = DistinctNames(columns);
}

List *
SrPipelineChanges(SrPipeline *a, SrPipeline *b)
{
	List *changes =
		SrDifferingMembers(SrSourceStructs(a->options, sr_pipeline_members, a),
						   SrSourceStructs(b->options, sr_pipeline_members, b));
	ListCell *cell;

	foreach(cell, changes)
	{
		if (((SrMember *) lfirst(cell))->change == SR_IS_WORKED_OUT)
			changes = foreach_delete_current(changes, cell);
	}
	return changes;
}

Datum
sr_given_options(PG_FUNCTION_ARGS)
{
	Datum options =
		DirectFunctionCall2(jsonb_delete, PG_GETARG_DATUM(0),
							CStringGetTextDatum(sr_version_member->name));

	for (const SrMember *member = sr_pipeline_members; member->name; member++)
	{
		if (member->change == SR_IS_WORKED_OUT)
			options = DirectFunctionCall2(jsonb_delete, options,
										  CStringGetTextDatum(member->name));
	}
	PG_RETURN_DATUM(options);
}
