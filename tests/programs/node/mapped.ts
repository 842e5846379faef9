// The types keep each line of the compiled file apart from its source line.
interface Job {
  rounds: number;
}

type Result = number;

function crunchNumbers(job: Job): Result {
  let x = 1;
  for (let i = 0; i < job.rounds; i++) x = (x * 31 + i) | 0; // mapped line
  return x;
}

const jobs = [crunchNumbers, crunchNumbers];
for (const end = Date.now() + 300; Date.now() < end; ) for (const job of jobs) job({ rounds: 100000 });
