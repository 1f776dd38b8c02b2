/*
 * apicurio.c
 *		Apicurio's globalIds, which its Confluent API does not know.
 *
 * Apicurio numbers each distinct text (a contentId) and each version of an
 * artifact (a globalId).  Its Confluent API takes the first, while the
 * serializers of Apicurio 2 write the second unless they are told otherwise.
 * Nothing in a frame says which of the two its eight bytes are.
 */
#include "postgres.h"

#include "registry/confluent/confluent.h"
#include "value/scalar.h"

#define CONFLUENT_API "/apis/ccompat/"
#define NATIVE_API "/apis/registry/v2" /* Apicurio 3 serves it too */

typedef struct Reference
{
	SrReference base;
	const char *path; /* of the artifact's version */
} Reference;

bool
SrIsApicurioUrl(const char *url)
{
	return strstr(url, CONFLUENT_API) != NULL;
}

static List *
NativeBaseUrls(const SrRegistry *registry)
{
	List *base_urls = SrConfluentBaseUrls(registry);
	ListCell *cell;

	foreach(cell, base_urls)
	{
		SrBaseUrl *base = lfirst(cell);
		const char *api = strstr(base->url, CONFLUENT_API);

		if (api == NULL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot look up a globalId at %s", base->url),
					errhint("End %s with Apicurio's \"" CONFLUENT_API
							"v7\", or reset %s.",
							SrOptionOf(registry, "url"),
							SrOptionOf(registry, "apicurio_ids")));
		base->url =
			psprintf("%.*s" NATIVE_API, (int) (api - base->url), base->url);
	}
	return base_urls;
}

/*
 * A schema comes as bare text, so a proxy's page can be told only by its look.
 */
static SrVerdict
JudgeReply(const SrReply *reply)
{
	const char *text = reply->body + strspn(reply->body, " \t\r\n");

	return SrReplyIsSuccess(reply) && (text[0] == '<' || text[0] == '\0')
			   ? SR_VERDICT_FOREIGN
			   : SR_VERDICT_ANSWER;
}

static SrReply
Get(const SrRegistry *registry, const char *purpose, const char *path)
{
	return SrConfluentSend(registry,
						   (SrRequest){.purpose = purpose,
									   .base_urls = NativeBaseUrls(registry),
									   .method = "GET",
									   .path = path,
									   .judge = JudgeReply});
}

/*
 * A schema comes as the bytes that were uploaded, so a comment may be in
 * Latin-1, say.  What is not UTF-8 becomes U+FFFD, and so does a NUL, unless it
 * only ends the text.
 */
static const char *
SchemaText(const SrReply *reply)
{
	SrBuilder builder;
	SrError error;
	SrValue text;
	size_t length = reply->length;

	while (length > 0 && reply->body[length - 1] == '\0')
		length--;
	SrBuilderInit(&builder, &sr_limits, NULL, &error);
	builder.replace_invalid_text = true;
	if (!SrMakeText(&builder, &text, reply->body, (int) length))
		SrRaise(&error);
	return pnstrdup(text.string.data, text.string.length);
}

/* The plain NotFoundException is for a path that the server does not know. */
static bool
IsNotFound(const SrReply *reply)
{
	const char *name = SrReplyString(reply->json, "name");

	return reply->status == 404 && name != NULL &&
		   pg_str_endswith(name, "NotFoundException") &&
		   strcmp(name, "NotFoundException") != 0;
}

static void __attribute__((noreturn))
RaiseRefusal(const SrRegistry *registry, const SrReply *reply)
{
	ereport(
		ERROR,
		errcode(SrReplyIsDenial(reply) ? SR_ERRCODE_CREDENTIALS
									   : ERRCODE_PROTOCOL_VIOLATION),
		errmsg("could not %s: %s replied with HTTP status %d", reply->purpose,
			   reply->url, reply->status),
		errhint(
			"Only this API of Apicurio knows globalIds. If the producers write contentIds, set %s to \"content\".",
			SrOptionOf(registry, "apicurio_ids")));
}

static List *
FetchReferences(const SrRegistry *registry, const char *purpose,
				const char *path)
{
	SrReply reply = Get(registry, purpose, psprintf("%s/references", path));
	List *references = NIL;

	/* Before Apicurio 2.2 there are no references, and no such path. */
	if (reply.status == 404)
		return NIL;
	if (!json_is_array(reply.json))
		RaiseRefusal(registry, &reply);
	for (size_t i = 0; i < json_array_size(reply.json); i++)
	{
		SrReply item = reply;
		Reference *reference = palloc0(sizeof(Reference));
		const char *group;
		const char *artifact;
		const char *version;

		item.json = json_array_get(reply.json, i);
		group = SrReplyString(item.json, "groupId");
		if (group == NULL)
			group = "default";
		artifact = SrReplyRequireString(&item, "artifactId");
		version = SrReplyRequireString(&item, "version");

		reference->base.name = SrReplyRequireString(&item, "name");
		reference->base.subject = psprintf("%s/%s", group, artifact);
		reference->base.version = (int) strtol(version, NULL, 10);
		reference->path =
			psprintf("/groups/%s/artifacts/%s/versions/%s", SrUrlEscape(group),
					 SrUrlEscape(artifact), SrUrlEscape(version));
		references = lappend(references, reference);
	}
	return references;
}

static size_t
FetchReference(const SrRegistry *registry, const char *purpose,
			   SrReference *reference, List **nested)
{
	const char *path = ((Reference *) reference)->path;
	SrReply reply = Get(registry, purpose, path);

	if (IsNotFound(&reply))
		return 0;
	if (!SrReplyIsSuccess(&reply))
		RaiseRefusal(registry, &reply);
	reference->text = SchemaText(&reply);
	*nested = FetchReferences(registry, purpose, path);
	return reply.length;
}

/*
 * NULL leaves it to the text to tell Avro from Protobuf.  A text such as
 * {"type": "string"} is both Avro and JSON Schema, so the registry must say.
 */
static const char *
FormatName(const SrRegistry *registry, const SrReply *schema, int64 id)
{
	SrReply reply;

	if (json_object_get(schema->json, "$schema") != NULL)
		return "JSON";
	if (!json_is_object(schema->json) ||
		json_is_array(json_object_get(schema->json, "fields")))
		return NULL;

	reply = Get(registry, schema->purpose,
				psprintf("/search/artifacts?globalId=%lld", (long long) id));
	if (!SrReplyIsSuccess(&reply))
		RaiseRefusal(registry, &reply);
	reply.json = json_array_get(json_object_get(reply.json, "artifacts"), 0);
	return SrReplyRequireString(&reply, "type");
}

bool
SrApicurioGetSchema(const SrRegistry *registry, const SrSchemaKey *key,
					SrDefinition *definition, SrError *error)
{
	const char *purpose = psprintf("fetch %s", SrSchemaKeyName(key));
	const char *path = psprintf("/ids/globalIds/%lld", (long long) key->id);
	SrReply reply = Get(registry, purpose, path);

	if (IsNotFound(&reply))
		return SrFailUnknownKey(key, &reply, error);
	if (!SrReplyIsSuccess(&reply))
		RaiseRefusal(registry, &reply);
	*definition = (SrDefinition){.text = SchemaText(&reply)};
	return SrFormatFromApi(FormatName(registry, &reply, key->id),
						   &definition->format, error) &&
		   SrConfluentFollow(registry, purpose,
							 FetchReferences(registry, purpose, path),
							 FetchReference, definition, error);
}
