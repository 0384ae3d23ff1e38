import { attempt } from "./toasts";

/** Returns a function that asks for `load` to run. Requests during a run, or the pause after it, make one more. */
export function refresher(load: () => Promise<void>, pauseMs: number): () => void {
  let isWanted = false;
  let isBusy = false;
  const drain = async () => {
    isBusy = true;
    await Promise.resolve(); // Leaves the caller's effect, which would otherwise depend on all that `load` reads.
    while (isWanted) {
      isWanted = false;
      await attempt(load());
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
    isBusy = false;
  };
  return () => {
    isWanted = true;
    if (!isBusy) void drain();
  };
}
