/*
 * transform_scope.c
 *		The rights and settings under which a transform is parsed and run.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "base/sql.h"
#include "pipeline/query_settings.h"
#include "pipeline/transform/transform.h"

/* A position counts in the transform, not in the statement that runs it. */
static void
DescribeError(void *arg)
{
	const SrPipeline *pipeline = arg;
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(pipeline->transform);
	}
	errcontext("transform of pipeline \"%s\"", pipeline->name);
}

/*
 * Even planning can call the owner's functions, and a superuser may be checking
 * the pipeline.  The query cannot write, since it is run again after an error
 * and for a dead letter, and its writes would not be undone with its message's.
 */
void
SrTransformEnter(const SrPipeline *pipeline, SrTransformScope *scope)
{
	GetUserIdAndSecContext(&scope->user, &scope->security);
	SetUserIdAndSecContext(pipeline->owner, scope->security |
												SECURITY_LOCAL_USERID_CHANGE |
												SECURITY_RESTRICTED_OPERATION);
	scope->guc_level = SrUseQuerySettings(pipeline->transform_settings);

	/* The query would be compiled again for each message. */
	SrSetLocally("jit", "off");
	scope->was_read_only = XactReadOnly;
	XactReadOnly = true;

	scope->context = (ErrorContextCallback){error_context_stack, DescribeError,
											unconstify(SrPipeline *, pipeline)};
	error_context_stack = &scope->context;
}

void
SrTransformLeave(SrTransformScope *scope)
{
	error_context_stack = scope->context.previous;
	XactReadOnly = scope->was_read_only;
	AtEOXact_GUC(false, scope->guc_level);
	SetUserIdAndSecContext(scope->user, scope->security);
}
