/*
 * loader_targets.c
 *		Finding where each reference in a JSON Schema leads.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/json/loader.h"
#include "format/json/uri.h"

/* Sets *target to NULL if the pointer leads nowhere. */
static bool
FollowPointer(SrJsonLoader *loader, const SrValue *resource,
			  const char *pointer, const SrValue **target)
{
	const SrJsonPlace *root = SrJsonPlaceOf(loader->document, resource);
	const SrJsonPlace *nearest = root;
	const SrValue *node = resource;
	SrJsonPlace start;

	*target = NULL;
	for (const char *rest = pointer; *rest != '\0';)
	{
		const SrJsonPlace *place;

		node = SrJsonPointerStep(node, &rest);
		if (node == NULL)
			return true;
		place = SrJsonPlaceOf(loader->document, node);
		if (place != NULL)
			nearest = place;
	}
	*target = node;

	if (nearest->node == node)
		return true;

	/* A node under an unknown keyword ("components") has no place yet. */
	start = SrJsonPlaceWithin(nearest, node,
							  psprintf("%s#%s", root->base_uri, pointer));
	return SrJsonAddPlace(loader, &start);
}

/*
 * Look up the reference in a keyword.  Sets *fragment to what follows its "#".
 */
static bool
FindTarget(SrJsonLoader *loader, SrJsonPlace *place, const char *keyword,
		   const SrValue **target, char **fragment)
{
	const SrValue *resource = place->resource;
	const char *uri =
		SrUriSplit(SrJsonKeywordString(place->node, keyword), fragment);

	if (uri[0] != '\0')
		resource = SrJsonFindName(loader, SrUriResolve(place->base_uri, uri));
	/* A reference is often named as the $ref is spelled, whatever the base. */
	if (resource == NULL)
		resource = SrJsonFindName(loader, SrUriResolve("", uri));

	if (resource != NULL && **fragment != '\0' && **fragment != '/')
		*target = SrJsonFindName(loader, SrJsonAnchorName(resource, *fragment));
	else if (resource != NULL &&
			 !FollowPointer(loader, resource, *fragment, target))
		return false;
	if (*target == NULL)
	{
		place->broken_reference = keyword;
		loader->document->broken = lappend(loader->document->broken, place);
	}
	return true;
}

static bool
FindTargets(SrJsonLoader *loader, SrJsonPlace *place)
{
	const char *keyword = SrJsonDynamicKeywordOf(place);
	const char *anchor;
	char *fragment;

	if (SrJsonKeywordOfKind(place->node, "$ref", SR_VALUE_TEXT) != NULL &&
		!FindTarget(loader, place, "$ref", &place->target, &fragment))
		return false;
	if (keyword == NULL)
		return true;
	if (!FindTarget(loader, place, keyword, &place->dynamic_target, &fragment))
		return false;
	if (place->dynamic_target == NULL)
		return true;

	/* It is dynamic only if it first leads to a dynamic anchor, by its name. */
	anchor = SrJsonLoadedPlace(loader, place->dynamic_target)->dynamic_anchor;
	if (anchor != NULL && strcmp(anchor, fragment) == 0)
		place->dynamic_name = anchor;
	return true;
}

/*
 * Most dynamic references can lead to only one node: no other has the anchor,
 * or the root's resource has it, where every way begins.  Column types and the
 * compatibility rules can follow those as they do a $ref.
 */
static void
SettleDynamicTarget(const SrJsonLoader *loader, SrJsonPlace *place)
{
	if (place->dynamic_name != NULL)
	{
		const SrJsonAnchorUse *use = hash_search(
			loader->anchor_uses, &place->dynamic_name, HASH_FIND, NULL);

		if (use->in_root != NULL)
			place->dynamic_target = use->in_root;
		else if (use->count > 1)
		{
			loader->document->has_dynamic_names = true;
			return;
		}
		place->dynamic_name = NULL;
	}
	if (place->target == NULL)
	{
		place->target = place->dynamic_target;
		place->dynamic_target = NULL;
	}
}

bool
SrJsonFindTargets(SrJsonLoader *loader)
{
	ListCell *cell;

	/* The list grows as targets turn up in new places. */
	foreach(cell, loader->referrers)
	{
		CHECK_FOR_INTERRUPTS();
		if (!FindTargets(loader, lfirst(cell)))
			return false;
	}
	foreach(cell, loader->referrers)
		SettleDynamicTarget(loader, lfirst(cell));
	return true;
}
