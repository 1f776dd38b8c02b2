/*
 * stored.h
 *		Copies of remote registries' schemas, kept in the database.
 */
#ifndef SR_STORED_H
#define SR_STORED_H

#include "registry/instances.h"

/* Returns false if there is a copy already. */
extern bool SrInsertCopy(const SrSchemaKey *key, const char *stored_name,
						 const SrDefinition *definition, bool automatic);

/* Whether there is a copy, counting those that are not yet committed */
extern bool SrIsBeingStored(const SrSchemaKey *key, const char *stored_name);

/*
 * Whether the key resolves without the network: from a copy or, with no remote
 * registry set for its kind, from the embedded one.  Makes no request.
 */
extern bool SrHasCopy(const SrRegistries *registries, const SrSchemaKey *key);

/* Store a subject's versions, soft-deleted ones too; counts the new ones. */
extern int SrStoreSubject(const SrSubject *subject);

/* A key's copy, and the SrStoredName that it is filed under */
typedef struct SrCopy
{
	const char *stored_name;
	bool is_global; /* of an Apicurio globalId */
	bool automatic; /* stored by a view or pipeline, not on request */
	SrDefinition definition;
} SrCopy;

/* The SrCopy under one SrStoredName or, given NULL, of all but servers */
extern List *SrFindCopies(const SrSchemaKey *key, const char *stored_name);

/* This registry's copy, or NULL */
extern SrCopy *SrFindCopy(const SrRegistry *remote, const SrSchemaKey *key);

/*
 * A version as sr_store_subject last saw it, without its definition.  The
 * latest is the highest that was stored, with this definition if one is given.
 */
extern bool SrFindStoredVersion(const SrSubject *subject, int number,
								const SrDefinition *definition,
								SrVersion *version);

#endif
