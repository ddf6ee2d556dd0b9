const ADJECTIVES =
  "amber azure bold brave brisk calm clear coral crisp deft eager fair fleet gentle golden hardy hazel ivory jade keen lively lucid mellow merry misty nimble olive proud quiet rapid rosy rustic sage silver sunny swift tawny".split(
    " ",
  );
const ANIMALS =
  "badger bison crane dove egret elk falcon ferret finch fox gecko hare heron ibis jay koala lark lemur lynx marten mole moth newt otter owl panda plover quail raven robin seal shrew stoat swan tapir tern trout vole walrus wren yak".split(
    " ",
  );

/**
 * The handle of a parent's nth child. The two lists have coprime lengths, so walking both at once visits every
 * pair before one repeats: siblings differ with no look-up. The parent's key sets where the walk begins.
 */
export function handleFor(parentKey: string, number: number): string {
  const pairs = ADJECTIVES.length * ANIMALS.length;
  const start = [...parentKey].reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) % pairs, 0);
  const lap = Math.ceil(number / pairs);
  const words = `${ADJECTIVES[(start + number) % ADJECTIVES.length]}-${ANIMALS[(start + number) % ANIMALS.length]}`;
  return lap > 1 ? `${words}-${lap}` : words;
}
