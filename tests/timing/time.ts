export const percentile = (samples: number[], share: number) =>
  samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1];

export function print(what: string, samples: number[]) {
  const at = (share: number) => percentile(samples, share)?.toFixed(0);
  console.log(`${what}: median ${at(0.5)} ms, p95 ${at(0.95)} ms, worst ${at(1)} ms, of ${samples.length}`);
}

export async function time(what: string, runs: number, work: () => Promise<unknown>) {
  const samples: number[] = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work();
    samples.push(performance.now() - start);
  }
  print(what, samples);
}
