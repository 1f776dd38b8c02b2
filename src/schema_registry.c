/*
 * schema_registry.c
 *		Module initialization.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "base/limits.h"
#include "base/setting_trust.h"
#include "base/settings.h"
#include "decode/options.h"
#include "decode/row_scan.h"
#include "format/format.h"
#include "internals/setting_origin.h"
#include "pipeline/column_names.h"
#include "pipeline/source/watch.h"
#include "pipeline/worker/pool.h"
#include "registry/resolver.h"
#include "table/progress.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	List *from_client = SrSettingsFromClient(SR_SETTING_PREFIX ".");

	SrSettingTrustInit();
	SrLimitsInit();
	SrFormatInit();
	SrResolverInit();
	SrDecodeOptionsInit();
	SrRowScanInit();
	SrProgressInit();
	SrWatchInit();
	SrColumnNamesInit();
	SrPoolInit();

	MarkGUCPrefixReserved(SR_SETTING_PREFIX);
	SrSettingsRequireAccepted(from_client);
}
