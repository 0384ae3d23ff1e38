import type { Signal } from "@preact/signals";

const pauseMs = 25;
const firstShare = 400;

/**
 * Adds streamed text to a signal in tasks of its own, so that drawing is not part of reading the socket. The first
 * shares are small, because the code that draws them is still slow.
 */
export class Trickle {
  private waiting = "";
  private timer?: number;

  constructor(private readonly target: Signal<string>) {}

  add(text: string): void {
    this.waiting += text;
    this.timer ??= setTimeout(() => this.pass(), pauseMs);
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private pass(): void {
    const share = Math.max(firstShare, this.target.peek().length);
    this.target.value = this.target.peek() + this.waiting.slice(0, share);
    this.waiting = this.waiting.slice(share);
    this.timer = undefined;
    if (this.waiting) this.add("");
  }
}
