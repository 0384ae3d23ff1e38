import { useEffect, useRef, useState } from "preact/hooks";
import { Composer } from "../composer/Composer";
import { Gauges } from "../composer/Gauges";
import { Pickers } from "../composer/Pickers";
import { Queue } from "../composer/Queue";
import { t } from "../i18n";
import { askIn } from "../state/asks";
import { activity } from "../state/catalog";
import { call } from "../state/connection";
import type { ShownSession } from "../state/session";
import { attempt } from "../state/toasts";
import { IconButton } from "../ui/Icon";
import { AskPanel } from "./AskPanel";
import { Dock } from "./Dock";
import { ItemView } from "./ItemView";

/** Its key changes with each page, since an observer says nothing while the button stays in sight. */
function Older({ session }: { session: ShownSession }) {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const watch = new IntersectionObserver(([seen]) => seen?.isIntersecting && button.current?.click());
    if (button.current) watch.observe(button.current);
    return () => watch.disconnect();
  }, []);
  return (
    <button ref={button} class="more" onClick={() => attempt(session.loadOlder())}>
      {t("Show earlier")}
    </button>
  );
}

function Working({ session }: { session: ShownSession }) {
  const tool = session.transcript.value?.preparing.value;
  const isWaiting = askIn(session.id) !== undefined;
  const work = activity.value.get(session.id)?.status === "running" ? t("Working") : t("Waiting for subagents");
  const doing = isWaiting ? t("Waiting for you") : tool ? t("Preparing {0}", tool) : work;
  return (
    <p class="working" role="status">
      {session.isRunning.value && <span>{doing}</span>}
    </p>
  );
}

/** The scroller's axis is reversed, so the browser itself keeps the end in sight, and the place when older items come. */
function Conversation({ session }: { session: ShownSession }) {
  const items = session.transcript.value?.items.value ?? [];
  const scroller = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const toEnd = () => scroller.current?.scrollTo({ top: 0 });
  const lastPrompt = items.findLast((item) => item.kind === "prompt")?.key;
  useEffect(toEnd, [lastPrompt]);
  return (
    <div class="conversation">
      <div
        ref={scroller}
        class="scroller"
        role="region"
        aria-label={t("Conversation")}
        tabIndex={0}
        onScroll={(event) => setAtEnd((session.isAtEnd = event.currentTarget.scrollTop > -80))}
      >
        <div class="column">
          {session.hasOlder.value && <Older key={items[0]?.key} session={session} />}
          {items.map((item, index) => (
            <ItemView
              key={item.key}
              item={item}
              session={session}
              isLastOfTurn={items[index + 1]?.turn !== item.turn}
            />
          ))}
          <Working session={session} />
        </div>
      </div>
      {!isAtEnd && <IconButton class="to-end" icon="down" label={t("Go to the end")} onClick={toEnd} />}
    </div>
  );
}

function Controls({ session }: { session: ShownSession }) {
  return (
    <>
      <Pickers
        current={session.state.value ?? session.overview.value ?? {}}
        onReach={() => session.wake()}
        onChoose={(choices) => attempt(session.configure(choices))}
      />
      <Gauges session={session} />
    </>
  );
}

export function Chat({ session }: { session: ShownSession }) {
  const ask = askIn(session.id);
  return (
    <>
      <Conversation session={session} />
      <div class="column foot">
        {ask ? <AskPanel key={ask.params.requestId} ask={ask} /> : <Dock session={session} />}
        <Queue session={session} />
        <Composer
          draftKey={session.id}
          cwd={session.cwd.value}
          isRunning={session.isRunning.value}
          commands={async () => (await call("command/list", { sessionId: session.id })).commands}
          onType={() => session.fault.peek() || session.wake()}
          onSend={(blocks, steers) => session.send(blocks, steers)}
          onStop={() => session.stop()}
        >
          <Controls session={session} />
        </Composer>
      </div>
    </>
  );
}
