/*
 * secret.c
 *		Passwords and tokens, from a setting or from a file.
 */
#include "postgres.h"

#include "storage/fd.h"

#include "base/setting_trust.h"
#include "base/text.h"
#include "net/secret.h"

#define MAX_FILE_SIZE ((size_t) 1024 * 1024)

const char *
SrSecretValue(const SrSecret *secret)
{
	if (secret->literal[0] != '\0' &&
		(!secret->is_setting || SrSettingIsPrivate(secret->name)))
		return secret->literal;
	if (secret->path[0] != '\0')
		return SrSecretFileRead(secret->path);
	if (secret->literal[0] != '\0')
		SrSecretRequirePrivate(secret->name);
	return NULL;
}

const char *
SrSecretRequire(const SrSecret *secret)
{
	const char *value = SrSecretValue(secret);

	if (value == NULL && !secret->is_setting)
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("no user mapping gives the option \"%s\"", secret->name),
				errhint("Add it to the role's user mapping for the server."));
	if (value == NULL || value[0] == '\0')
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("\"%s\" is empty", secret->name),
				errhint("Set it, or name a file that holds it in %s_file.",
						secret->name));
	return value;
}

char *
SrSecretFileRead(const char *path)
{
	char *content = palloc(MAX_FILE_SIZE + 1);
	FILE *file = AllocateFile(path, PG_BINARY_R);
	size_t length = file ? fread(content, 1, MAX_FILE_SIZE + 1, file) : 0;
	int failure = file == NULL || ferror(file) ? errno : 0;
	Size mark;
	char *result;

	if (file != NULL)
		FreeFile(file);
	errno = failure;
	if (failure != 0)
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("could not read credentials file \"%s\": %m", path));
	if (length > MAX_FILE_SIZE || memchr(content, '\0', length) != NULL)
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("credentials file \"%s\" is not text of at most 1 MB",
					   path));

	mark = SrByteOrderMarkLength(content, length);
	result = SrTrim(content + mark, length - mark);
	pfree(content);
	return result;
}
