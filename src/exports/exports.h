/*
 * exports.h
 *		What this library offers to that of schema_registry_kafka.
 *
 * From PostgreSQL 16 on, a library's symbols are hidden, so the other library
 * calls none by name.  It looks up SrGetExports and goes through this table.
 * Both must come from one release, which leaves the table free to change.
 */
#ifndef SR_EXPORTS_H
#define SR_EXPORTS_H

#include "base/extension.h"
#include "base/keyword.h"
#include "net/foreign.h"

/* Their headers bring in jansson's, which clashes with utils/builtins.h. */
struct SrAwsAction;
struct SrAwsKeys;
struct SrAwsOptions;
struct SrOAuthClient;
struct SrToken;

/* exports.c tells which function each member is. */
typedef struct SrExports
{
	const char *version; /* stays first in every release */

	SrExtension (*extension)(void);
	int (*parse_keyword)(const SrKeyword *choices, const char *word,
						 const char *argument);
	char *(*trim)(const char *text, size_t length);
	void (*pause)(long milliseconds);
	char *(*read_secret_file)(const char *path);
	void (*validate_quietly)(void (*check)(List *given, Oid catalog),
							 List *given, Oid catalog);
	void (*refuse_option)(const char *name, Oid home, List *valid_names)
		__attribute__((noreturn));
	void (*check_may_give_option)(const char *name, Oid catalog);
	void (*check_may_use_option)(const char *name, const ForeignServer *server);
	UserMapping *(*find_user_mapping)(Oid server, Oid role);
	GucStringCheckHook check_endpoint;
	struct SrToken (*oauth_token)(const struct SrOAuthClient *client,
								  bool renew);
	struct SrAwsKeys (*aws_credentials)(const struct SrAwsOptions *aws,
										bool renew);
	char *(*aws_presign)(const struct SrAwsAction *action,
						 const struct SrAwsKeys *keys);
} SrExports;

extern PGDLLEXPORT const SrExports *SrGetExports(void);

#endif
