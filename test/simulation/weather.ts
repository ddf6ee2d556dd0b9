const MOST_MISHAPS = 8;
const LONGEST_OUTAGE_MS = 3000;

/** When the machine fails. It does so only a few times, so that all work can end. */
export function weatherFor({ chance, timeline }) {
  const commitsPerMishap = chance.pick([Infinity, 60, 20, 6]);
  const writesPerMishap = chance.pick([Infinity, Infinity, 400, 60]);
  let left = chance.below(MOST_MISHAPS) + 1;
  let outageEnd = 0;
  const strikes = (every) => left > 0 && chance.random() * every < 1 && left-- > 0;
  return {
    fillDisk() {
      outageEnd = timeline.now + chance.below(LONGEST_OUTAGE_MS);
    },
    atCommit: () =>
      strikes(commitsPerMishap) &&
      chance.weighted({ "crash before a commit": 2, "crash after a commit": 2, "failed commit": 1 }),
    atWrite: () =>
      (timeline.now < outageEnd || strikes(writesPerMishap)) && chance.pick(["failed write", "failed group"]),
  };
}
