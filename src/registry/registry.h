/*
 * registry.h
 *		What every kind of registry can do: Confluent, Glue and embedded.
 *
 * A method returns false only when the registry itself says that it has no
 * such thing.  An outage (class 08), refused credentials (28000) and a
 * forbidden request (55000) are raised.  Results are in the current memory
 * context, and definitions come with all their references.
 */
#ifndef SR_REGISTRY_H
#define SR_REGISTRY_H

#include "base/settings.h"
#include "compat/compat.h"
#include "format/schema.h"
#include "frame/frame.h"

#define SR_LATEST_VERSION (-1)

/* Of one schema, at every depth together */
#define SR_MAX_REFERENCES 1000

/* The metadata property that lists the field names which a version reserves */
#define SR_RESERVED_KEY "confluent:reserved"

#define SR_DEFAULT_REGISTRY "default"

typedef enum SrRegistryKind
{
	SR_REGISTRY_EMBEDDED,
	SR_REGISTRY_CONFLUENT,
	SR_REGISTRY_GLUE
} SrRegistryKind;

/* One registry, with all that it takes to ask it */
typedef struct SrRegistry
{
	const struct SrRegistryMethods *methods;
	const struct SrRemoteOptions *remote; /* NULL for the embedded registry */
	void *options; /* its kind's own, which methods->settings describes */
} SrRegistry;

typedef struct SrSubject
{
	const SrRegistry *registry;
	const char *name;
	const char *embedded_registry; /* NULL for the default one */
	bool with_deleted; /* see Confluent's soft-deleted versions too */
} SrSubject;

typedef struct SrVersion
{
	int number; /* 0 if the registry did not say */
	bool has_id;
	bool has_uuid;
	bool in_other_context; /* so frames may mean another schema by its id */
	int64 id;
	pg_uuid_t uuid; /* Confluent's GUID, or Glue's version id */
	SrDefinition definition;
} SrVersion;

/* A schema that is to be looked up or registered */
typedef struct SrDraft
{
	SrDefinition definition;
	List *direct_references; /* those of its references that its text names */
} SrDraft;

/* A version is checked only against those with its value of a property. */
typedef struct SrVersionGroup
{
	const char *property; /* NULL if versions are not grouped */
	const char *forced;	  /* the value that each new version gets, or NULL */
	const char *fallback; /* the same, for one that inherits no value */
} SrVersionGroup;

typedef struct SrSubjectConfig
{
	SrMode mode;
	const char *mode_name; /* as the registry spells it */
	int checkpoint;		   /* _ALL modes reach back to here; 1 for Confluent */
	SrRules rules;
	bool validate_fields;	/* keep reserved names out of new versions */
	const SrFormat *format; /* NULL unless it is fixed for the subject */
	SrVersionGroup group;
	const char *unknown_policy; /* names rules that we lack, or is NULL */
} SrSubjectConfig;

typedef struct SrMetadataPair
{
	const char *key;
	const char *value;
} SrMetadataPair;

typedef struct SrRegistryMethods
{
	SrRegistryKind kind;

	/*
	 * A remote registry is set while the first of these, a text, is not empty.
	 */
	const SrSetting *settings;
	Size options_size;

	/* Tells registries apart in the cache and the copies.  Holds no secret. */
	const char *(*identity)(const SrRegistry *registry);

	/*
	 * False comes with 42704 for an unknown id, or with 22023 or 54000 for a
	 * schema whose references are missing, cyclic or too many.
	 */
	bool (*get_schema)(const SrRegistry *registry, const SrSchemaKey *key,
					   SrDefinition *definition, SrError *error);

	bool (*get_version)(const SrSubject *subject, int number,
						SrVersion *version);

	/* The numbers of the available versions, as an ascending integer list */
	bool (*list_versions)(const SrSubject *subject, List **numbers);

	bool (*get_config)(const SrSubject *subject, SrSubjectConfig *config);

	/* A checkpoint of 0 leaves it where it is. */
	void (*set_config)(const SrSubject *subject, SrMode mode, int checkpoint);

	/*
	 * Look up the version with this definition; or register it, if it is new.
	 * Neither sets version->definition.  A refusal raises 23514.
	 */
	bool (*find_version)(const SrSubject *subject, const SrDraft *draft,
						 SrVersion *version);
	void (*add_version)(const SrSubject *subject, const SrDraft *draft,
						SrVersion *version);

	/* The rest may be NULL. */

	/*
	 * A version's SrMetadataPairs; and making a value the only one of its key,
	 * or with NULL removing the key.  Both raise 42704 for an unknown version.
	 */
	List *(*list_metadata)(const SrSubject *subject, int number);
	void (*set_metadata)(const SrSubject *subject, int number, const char *key,
						 const char *value);

	/* A batch of the available SrVersions in this range, the newest first */
	List *(*get_versions)(const SrSubject *subject, int oldest, int newest);

	/* What its ids of eight bytes are; SR_ID_WIDE if that is not known */
	SrIdKind (*wide_ids)(const SrRegistry *registry);

	/* For a registry whose get_config answers for any name */
	bool (*has_subject)(const SrSubject *subject);

	/* A property in a version's metadata, or NULL; for groups */
	const char *(*property)(const SrSubject *subject, int number,
							const char *name);

	/* The field names that a version reserves; for validate_fields */
	List *(*reserved_names)(const SrSubject *subject, int number);
} SrRegistryMethods;

extern const SrRegistryMethods sr_confluent_methods;
extern const SrRegistryMethods sr_glue_methods;
extern const SrRegistry sr_embedded_registry;

#define SrKindOf(subject) ((subject)->registry->methods->kind)
#define SrMethodsOf(subject) ((subject)->registry->methods)
#define SrGetSchema(registry, ...) \
	(registry)->methods->get_schema(registry, __VA_ARGS__)

/* Its registry_name, or else what its methods say */
extern const char *SrIdentity(const SrRegistry *registry);

/* Begins the names that servers' copies are filed under; see stored_access.h */
#define SR_SERVER_MARK "server \""
#define SrHasServerMark(name) \
	(strncmp(name, SR_SERVER_MARK, strlen(SR_SERVER_MARK)) == 0)

/* The foreign server that it belongs to, or NULL.  Takes NULL too. */
extern const char *SrServerName(const SrRegistry *registry);

/* How a message names a remote registry's setting or option */
extern const char *SrOptionOf(const SrRegistry *remote, const char *name);

/* Whose credentials it is asked with; see SrHttpOptions.  Takes NULL too. */
extern const char *SrHolder(const SrRegistry *registry);

/*
 * A frame's key as this remote registry, which may be NULL, knows it.  It stays
 * SR_ID_WIDE only if the options do not say whether such an id is Apicurio's
 * globalId or its contentId.  get_schema does not take such a key.
 */
extern SrSchemaKey SrKeyAt(const SrRegistry *remote, const SrSchemaKey *key);

/* A key's number or UUID, as it is written wherever a key is stored */
extern char *SrKeyText(const SrSchemaKey *key);

/* The values of the setting apicurio_ids, as SrIdKinds */
extern const SrKeyword sr_apicurio_ids_keywords[];

extern bool SrIsApicurioUrl(const char *url);

/* Whether the SQLSTATE says that a registry could not be asked */
static inline bool
SrIsOutage(int sqlstate)
{
	return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_CONNECTION_EXCEPTION ||
		   ERRCODE_TO_CATEGORY(sqlstate) ==
			   ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION;
}

/* The same remote registry, to be asked only once for each thing */
extern SrRegistry SrWithoutRetries(const SrRegistry *remote);

/* Whether it is remote with fetch off, so that only stored copies can answer */
extern bool SrIsOffline(const SrRegistry *registry);

/* Parts of an SrLruKey that tell a subject from those of all registries */
#define SR_SUBJECT_PARTS(subject) \
	SrLruValue(SrKindOf(subject)), SrLruString(SrHolder((subject)->registry)), \
		SrLruString(SrIdentity((subject)->registry)), \
		SrLruString((subject)->name)

static inline const char *
SrEmbeddedRegistryName(const SrSubject *subject)
{
	return subject->embedded_registry != NULL ? subject->embedded_registry
											  : SR_DEFAULT_REGISTRY;
}

static inline List *
SrAppendMetadata(List *pairs, const char *key, const char *value)
{
	SrMetadataPair *pair = palloc(sizeof(SrMetadataPair));

	*pair = (SrMetadataPair){pstrdup(key), pstrdup(value)};
	return lappend(pairs, pair);
}

/* A version by its number, or SR_LATEST_VERSION */
extern bool SrGetVersion(const SrSubject *subject, int number,
						 SrVersion *version);

/* False for a subject that does not exist, even if a level would apply to it */
extern bool SrGetOwnConfig(const SrSubject *subject, SrSubjectConfig *config);

/* These raise 42704 if there is no such thing. */
extern SrVersion SrRequireVersion(const SrSubject *subject, int number);
extern SrSubjectConfig SrRequireConfig(const SrSubject *subject);
extern List *SrRequireVersionNumbers(const SrSubject *subject);

/* Raises 42704 for a subject or, unless number is 0, for its version. */
extern void SrRaiseUnknownVersion(const SrSubject *subject, int number)
	__attribute__((noreturn));

/* Such as: version 2 of subject "orders" */
extern char *SrVersionName(const SrSubject *subject, int number);

/* The key that frames of this registry have for the version; raises if none */
extern SrSchemaKey SrVersionKey(const SrRegistry *registry,
								const SrVersion *version);

#endif
