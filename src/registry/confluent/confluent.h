/*
 * confluent.h
 *		What the files of the Confluent client share.
 */
#ifndef SR_REGISTRY_CONFLUENT_CONFLUENT_H
#define SR_REGISTRY_CONFLUENT_CONFLUENT_H

#include "registry/remote.h"

/* options.c */

typedef enum SrAuth
{
	SR_AUTH_NONE,
	SR_AUTH_BASIC,
	SR_AUTH_BEARER,
	SR_AUTH_OAUTH
} SrAuth;

typedef struct SrConfluentOptions
{
	char *url;
	char *headers;
	char *headers_file;
	int auth; /* an SrAuth */
	char *username;
	SrSecret password;
	SrSecret token;
	char *oauth_token_url;
	char *oauth_client_id;
	SrSecret oauth_client_secret;
	char *oauth_scope;
	int apicurio_ids; /* the SrIdKind of wide ids; SR_ID_WIDE to find out */

} SrConfluentOptions;

extern const SrSetting sr_confluent_settings[];

extern const char *SrConfluentIdentity(const SrRegistry *registry);

/* The SrBaseUrls and the header lines to use.  These refuse a public secret. */
extern List *SrConfluentBaseUrls(const SrRegistry *registry);
extern List *SrConfluentHeaders(const SrRegistry *registry);

/* context.c */

/* An unqualified subject is in the context of its parent, which may be NULL. */
extern const char *SrContextQualify(const char *subject, const char *parent);

/* Whether the subject, which may be NULL, names a context other than url's */
extern bool SrContextIsForeign(const SrRegistry *registry, const char *subject);

/* api.c */

/*
 * Send with the registry's credentials, to its own URLs unless the request
 * has others.
 */
extern SrReply SrConfluentSend(const SrRegistry *registry, SrRequest request);

/*
 * Returns true for success, and false if the registry has no such thing.  Any
 * other outcome is raised.  The purpose completes "could not ...".
 */
extern bool SrConfluentCall(const SrRegistry *registry, const char *purpose,
							const char *method, const char *path,
							const char *body, SrReply *reply);

/* The same for a change, which must be allowed and must succeed */
extern void SrConfluentWrite(const SrRegistry *registry, const char *purpose,
							 const char *method, const char *path,
							 const char *body, SrReply *reply);

/*
 * GET a path that a registry may not know at all, as old ones do not know
 * GUIDs.  That counts as "no such thing", if it proves to be a registry.
 */
extern bool SrConfluentProbe(const SrRegistry *registry, const char *purpose,
							 const char *path, SrReply *reply);

/* Whether a path can name such a subject */
extern bool SrConfluentIsSubject(const char *name);

/* The subject as one segment of a path.  Raises 22023 if it cannot be one. */
extern const char *SrConfluentSegment(const char *subject);

/* config.c; see SrRegistryMethods */

extern bool SrConfluentGetConfig(const SrSubject *subject,
								 SrSubjectConfig *config);
extern void SrConfluentSetConfig(const SrSubject *subject, SrMode mode,
								 int checkpoint);
extern bool SrConfluentHasSubject(const SrSubject *subject);
extern const char *SrConfluentProperty(const SrSubject *subject, int number,
									   const char *name);
extern List *SrConfluentReservedNames(const SrSubject *subject, int number);

/* definition.c */

/* GET a version by its number, or SR_LATEST_VERSION. */
extern bool SrConfluentFetchVersion(const SrRegistry *registry,
									const char *subject, int number,
									bool with_deleted, SrReply *reply);

/*
 * Read the schema in a reply, and fetch its references.  The subject, which may
 * be NULL, gives their context.  Returns false if they make the schema
 * unusable.
 */
extern bool SrConfluentReadDefinition(const SrRegistry *registry,
									  const SrReply *reply, const char *subject,
									  SrDefinition *definition, SrError *error);

/*
 * Sets a reference's text, and lists its own references.  Returns the size of
 * the reply, or 0 if there is no such version.
 */
typedef size_t (*SrReferenceFetcher)(const SrRegistry *registry,
									 const char *purpose,
									 SrReference *reference, List **nested);

/* Give a definition these SrReferences, and theirs in turn. */
extern bool SrConfluentFollow(const SrRegistry *registry, const char *purpose,
							  List *references, SrReferenceFetcher fetch,
							  SrDefinition *definition, SrError *error);

/* The body of a request to look up or register a schema */
extern const char *SrConfluentWriteDefinition(const SrDraft *draft);

/* apicurio.c */

/* As get_schema, for a globalId */
extern bool SrApicurioGetSchema(const SrRegistry *registry,
								const SrSchemaKey *key,
								SrDefinition *definition, SrError *error);

#endif
