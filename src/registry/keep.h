/*
 * keep.h
 *		Storing a copy of a schema that is in use, and keeping it true.
 */
#ifndef SR_REGISTRY_KEEP_H
#define SR_REGISTRY_KEEP_H

#include "registry/instances.h"

typedef enum SrStoreResult
{
	SR_STORE_ADDED,
	SR_STORE_PRESENT, /* as for SrHasCopy */
	SR_STORE_UNKNOWN, /* the registry has no such id */
	SR_STORE_BUSY	  /* another transaction is storing it */
} SrStoreResult;

/*
 * Store a key's schema and its references under the SrStoredName of the
 * registry that answers for it.  The text comes from that registry or from this
 * backend's cache, never from the caller, so any role may be allowed to ask.
 * An outage is raised.  Transactions that store several keys at the same time
 * avoid deadlocks by sorting the keys.
 */
extern SrStoreResult SrStoreCopy(const SrRegistries *registries,
								 const SrSchemaKey *key);

/* Raises 55000 if the registry answers, and has another schema by now. */
extern void SrCheckSchemaUnchanged(const SrRegistries *registries,
								   const SrSchemaKey *key);

/* The same, but only for a key that has a stored copy */
extern void SrCheckCopyUnchanged(const SrRegistries *registries,
								 const SrSchemaKey *key);

/*
 * For whoever writes what it decodes: that check, and then an automatic copy.
 * Never waits for another transaction.
 */
extern void SrKeepSchema(const SrRegistries *registries,
						 const SrSchemaKey *key);

#endif
