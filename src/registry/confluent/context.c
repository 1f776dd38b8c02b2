/*
 * context.c
 *		Contexts: parts of a registry that each have their own subjects and ids.
 *
 * A qualified subject is ":.context:name".  A URL selects a context by ending
 * in "/contexts/.context".  The default context has an empty name.
 */
#include "postgres.h"

#include "registry/confluent/confluent.h"

#define SUBJECT_PREFIX ":."
#define URL_SEGMENT "/contexts/"

/* NULL for an unqualified subject */
static const char *
ContextOfSubject(const char *subject)
{
	const char *name;
	const char *end;

	if (subject == NULL ||
		strncmp(subject, SUBJECT_PREFIX, strlen(SUBJECT_PREFIX)) != 0)
		return NULL;
	name = subject + strlen(SUBJECT_PREFIX);
	end = strchr(name, ':');
	return end != NULL ? pnstrdup(name, end - name) : NULL;
}

/* The registry also takes the name without its dot, or between colons. */
static const char *
ContextOfUrl(const char *url)
{
	const char *name = strstr(url, URL_SEGMENT);

	if (name == NULL)
		return "";
	name += strlen(URL_SEGMENT);
	name += *name == ':';
	name += *name == '.';
	return pnstrdup(name, strcspn(name, ":/"));
}

const char *
SrContextQualify(const char *subject, const char *parent)
{
	const char *context = ContextOfSubject(parent);

	if (context == NULL || ContextOfSubject(subject) != NULL)
		return subject;
	return psprintf(SUBJECT_PREFIX "%s:%s", context, subject);
}

bool
SrContextIsForeign(const SrRegistry *registry, const char *subject)
{
	const char *context = ContextOfSubject(subject);
	const SrBaseUrl *base;

	if (context == NULL)
		return false;
	base = linitial(SrConfluentBaseUrls(registry));
	return strcmp(context, ContextOfUrl(base->url)) != 0;
}
