/*
 * mutator.c
 *		Mutations that leave most inputs parsable.
 *
 * Changing bytes at random mostly breaks a schema's syntax, and what lies
 * behind the parser would seldom run.
 */
#include "postgres.h"

#include "common/pg_prng.h"

#include "fuzz.h"

extern size_t LLVMFuzzerMutate(uint8 *data, size_t size, size_t max_size);
extern size_t LLVMFuzzerCustomMutator(uint8 *data, size_t size, size_t max_size,
									  unsigned int seed);
extern size_t LLVMFuzzerCustomCrossOver(const uint8 *data, size_t size,
										const uint8 *other, size_t other_size,
										uint8 *out, size_t max_size,
										unsigned int seed);

static pg_prng_state generator;

static size_t
RandomBelow(size_t bound)
{
	return bound == 0 ? 0 : pg_prng_uint64_range(&generator, 0, bound - 1);
}

static SrFuzzPart
ChoosePart(const uint8 *data, size_t size)
{
	SrFuzzInput input = SrFuzzSplit(data, size);

	if ((int) RandomBelow(100) < sr_fuzz_target->last_part_percent)
		return input.parts[input.count - 1];
	return input.parts[RandomBelow(input.count)];
}

static bool
IsAmong(char c, const char *set)
{
	return c != '\0' && strchr(set, c) != NULL;
}

/*
 * From one of the openers up to one of the closers, with brackets balanced: a
 * JSON value or member, a .proto statement, or a word.
 */
static SrFuzzPart
ChoosePhrase(SrFuzzPart part, const char *openers, const char *closers)
{
	const char *end = part.data + part.length;
	const char *start = part.data + RandomBelow(part.length);
	const char *at;
	int depth = 0;

	while (start > part.data && !IsAmong(start[-1], openers))
		start--;
	for (at = start; at < end && (depth > 0 || !IsAmong(*at, closers)); at++)
		depth += IsAmong(*at, "[{") - IsAmong(*at, "]}");
	return (SrFuzzPart){start, at - start};
}

size_t
LLVMFuzzerCustomMutator(uint8 *data, size_t size, size_t max_size,
						unsigned int seed)
{
	SrFuzzPart part;
	uint8 *start;
	size_t after;
	size_t room;
	size_t length;

	pg_prng_seed(&generator, seed);
	part = ChoosePart(data, size);
	if (RandomBelow(3) == 0)
		part = ChoosePhrase(part, "\" ", "\" ,;]}");
	start = data + (part.data - (const char *) data);
	after = data + size - (start + part.length);
	if (size >= max_size || part.length == 0)
		return LLVMFuzzerMutate(data, size, max_size);

	/* Move what follows out of the way, and back. */
	room = part.length + Min(max_size - size, part.length + 64);
	memmove(start + room, start + part.length, after);
	length = LLVMFuzzerMutate(start, part.length, room);
	memmove(start + length, start + room, after);
	return size - part.length + length;
}

/* Replace a phrase with one of its kind, from this input or the other. */
size_t
LLVMFuzzerCustomCrossOver(const uint8 *data, size_t size, const uint8 *other,
						  size_t other_size, uint8 *out, size_t max_size,
						  unsigned int seed)
{
	static const char *const kinds[][2] = {
		{":", ",]}"}, {"{,", ",]}"}, {"{;", ";}"}, {"\" ", "\" ,;]}"}};
	const char *const *kind;
	SrFuzzPart old;
	SrFuzzPart new;
	size_t before;

	pg_prng_seed(&generator, seed);
	kind = kinds[RandomBelow(lengthof(kinds))];
	old = ChoosePhrase(ChoosePart(data, size), kind[0], kind[1]);
	new = ChoosePhrase(RandomBelow(2) ? ChoosePart(data, size)
									  : ChoosePart(other, other_size),
					   kind[0], kind[1]);
	if (size - old.length + new.length > max_size)
		return 0;

	before = old.data - (const char *) data;
	memcpy(out, data, before);
	memcpy(out + before, new.data, new.length);
	memcpy(out + before + new.length, old.data + old.length,
		   size - before - old.length);
	return size - old.length + new.length;
}
