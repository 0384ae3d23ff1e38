import { useEffect, useState } from "preact/hooks";
import { codeOf, epoch, messageOf } from "../state/connection";

export interface Loaded<T> {
  value?: T;
  error?: string;
  isLoading: boolean;
}

/** Loads again when an input changes or the connection is new. The earlier value stays meanwhile. */
export function useLoaded<T>(load: () => Promise<T>, inputs: unknown[], delayMs = 0): Loaded<T> {
  const key = JSON.stringify([epoch.value, inputs]);
  const [outcome, setOutcome] = useState<{ key?: string; value?: T; error?: string }>({});
  useEffect(() => {
    let isWanted = true;
    const timer = setTimeout(() => {
      load().then(
        (value) => isWanted && setOutcome({ key, value }),
        (error) => isWanted && codeOf(error) !== "DISCONNECTED" && setOutcome({ key, error: messageOf(error) }),
      );
    }, delayMs);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key]);
  return { ...outcome, isLoading: outcome.key !== key };
}

/** For a form: runs its work once at a time, and keeps the failure to show beside it. */
export function useWork(): { run(work: () => Promise<unknown>): Promise<void>; isBusy: boolean; error?: string } {
  const [state, setState] = useState<{ isBusy: boolean; error?: string }>({ isBusy: false });
  async function run(work: () => Promise<unknown>) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error: messageOf(error) });
    }
  }
  return { ...state, run };
}

export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

/** The place that an arrow key leads to in a list, if it is one. */
export function arrowTarget(event: KeyboardEvent, index: number, length: number): number | undefined {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || length === 0) return undefined;
  event.preventDefault();
  return (index + step + length) % length;
}
