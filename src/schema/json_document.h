/*
 * json_document.h
 *		A JSON Schema and its references as cells, with each $ref resolved.
 *
 * A subschema, called a node here, is a map or boolean cell, and its address
 * identifies it.  A stored schema is not checked, so any node or keyword may
 * have the wrong kind.  Nothing is ever fetched: a $ref can only name a part of
 * the schema or of one of its registry references.
 */
#ifndef SR_JSON_DOCUMENT_H
#define SR_JSON_DOCUMENT_H

#include "schema/schema.h"
#include "value/value.h"

typedef enum SrJsonDraft
{
	SR_JSON_DRAFT_4,
	SR_JSON_DRAFT_6,
	SR_JSON_DRAFT_7, /* also when there is no $schema */
	SR_JSON_DRAFT_2019,
	SR_JSON_DRAFT_2020,
	SR_JSON_DRAFT_OTHER
} SrJsonDraft;

typedef struct SrJsonDocument
{
	const SrValue *root;
	struct HTAB *nodes;			   /* what is known of each node */
	struct SrValidator *validator; /* made on first use by validate/ */
} SrJsonDocument;

/* Parse in the current memory context.  The cells point into the texts. */
extern SrJsonDocument *SrJsonDocumentParse(const SrDefinition *definition,
										   SrStrictness strictness,
										   SrError *error);

static inline SrJsonDocument *
SrJsonDocumentOf(const SrSchema *schema)
{
	return schema->native;
}

/* The draft that a node is written in; references may differ from the root. */
extern SrJsonDraft SrJsonDraftOf(const SrJsonDocument *document,
								 const SrValue *node);

/*
 * Follow $ref until a node has none; a node without one is returned as it is.
 * Keywords beside a $ref are passed over.  Returns NULL (22023) if a target is
 * missing or the chain is a loop.
 */
extern const SrValue *SrJsonResolve(const SrJsonDocument *document,
									const SrValue *node, SrError *error);

/* A node's keyword, or NULL */
static inline const SrValue *
SrJsonKeyword(const SrValue *node, const char *name)
{
	return SrValueMember(node, name, (int) strlen(name));
}

/* The same, but NULL also if it is of another kind */
static inline const SrValue *
SrJsonKeywordOfKind(const SrValue *node, const char *name, SrValueKind kind)
{
	const SrValue *keyword = SrJsonKeyword(node, name);

	return keyword != NULL && keyword->kind == kind ? keyword : NULL;
}

/* A copy of a string keyword, or NULL */
extern char *SrJsonKeywordString(const SrValue *node, const char *name);

/* The names that "type" may list, as bits */
typedef enum SrJsonType
{
	SR_JSON_NULL = 1 << 0,
	SR_JSON_BOOLEAN = 1 << 1,
	SR_JSON_INTEGER = 1 << 2,
	SR_JSON_NUMBER = 1 << 3,
	SR_JSON_STRING = 1 << 4,
	SR_JSON_ARRAY = 1 << 5,
	SR_JSON_OBJECT = 1 << 6
} SrJsonType;

#define SR_JSON_ALL_TYPES ((1 << 7) - 1)

/* The bits that a node's "type" lists, or 0.  Unknown names are left out. */
extern int SrJsonDeclaredTypes(const SrValue *node);

/* A cell's one bit.  A number without a fraction, such as 1.0, is an integer.
 */
extern SrJsonType SrJsonTypeOf(const SrValue *value);

/* Such as "string or null" */
extern char *SrJsonTypeNames(int types);

#endif
