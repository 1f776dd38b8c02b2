/*
 * compat.c
 *		Whether one schema can follow another.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "compat/check.h"

const SrKeyword sr_rules_keywords[] = {
	{"confluent", SR_RULES_CONFLUENT, false},
	{"glue", SR_RULES_GLUE, false},
	{"confluent_lenient", SR_RULES_CONFLUENT_LENIENT, false},
	{NULL, 0, false},
};

List *
SrAppendIssue(List *issues, const char *path, const char *kind,
			  const char *message)
{
	SrIssue *issue = palloc(sizeof(SrIssue));

	*issue = (SrIssue){pstrdup(path), pstrdup(kind), pstrdup(message)};
	return lappend(issues, issue);
}

static List *
AppendDirection(List *issues, const SrSchema *reader, const SrSchema *writer,
				SrRules rules, bool backward)
{
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "compatibility check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(work);
	SrCheck *check = SrCheckCreate(rules, backward);
	ListCell *cell;

	if (reader->definition.format == SR_FORMAT_AVRO)
		SrAvroCheck(check, reader, writer);
	else if (reader->definition.format == SR_FORMAT_PROTOBUF)
		SrProtoCheck(check, reader, writer);
	else
		SrJsonCheck(check, reader, writer);

	MemoryContextSwitchTo(caller);
	foreach(cell, check->issues)
	{
		const SrIssue *issue = lfirst(cell);

		issues =
			SrAppendIssue(issues, issue->path, issue->kind, issue->message);
	}
	MemoryContextDelete(work);
	return issues;
}

SrIssue *
SrFormatChange(SrFormat new_format, SrFormat old_format)
{
	return linitial(SrAppendIssue(
		NIL, "$", "FORMAT_CHANGED",
		psprintf("the format was %s and is now %s; use another subject",
				 SrKeywordName(sr_format_keywords, old_format),
				 SrKeywordName(sr_format_keywords, new_format))));
}

List *
SrCompatibilityIssues(const SrSchema *new_schema, const SrSchema *old_schema,
					  SrMode mode, SrRules rules)
{
	SrFormat new_format = new_schema->definition.format;
	SrFormat old_format = old_schema->definition.format;
	List *issues = NIL;

	if (mode == SR_MODE_NONE)
		return NIL;
	if (mode == SR_MODE_DISABLED)
		return SrAppendIssue(NIL, "$", "VERSIONING_DISABLED",
							 "mode DISABLED allows no further version; change "
							 "the mode first");
	if (new_format != old_format)
		return list_make1(SrFormatChange(new_format, old_format));

	if (mode != SR_MODE_FORWARD && mode != SR_MODE_FORWARD_ALL)
		issues = AppendDirection(issues, new_schema, old_schema, rules, true);
	if (mode != SR_MODE_BACKWARD && mode != SR_MODE_BACKWARD_ALL)
		issues = AppendDirection(issues, old_schema, new_schema, rules, false);
	return issues;
}
