import { setTimeout } from 'node:timers/promises';

for (const step of ['compiling', 'bundling', 'minifying', 'done']) {
  console.log(step);
  await setTimeout(500);
}
