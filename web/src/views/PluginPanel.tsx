import { useEffect, useMemo, useState } from "preact/hooks";
import type { Panel, SessionEvent } from "../api";
import { recordOf } from "../format";
import { t } from "../i18n";
import { call } from "../state/connection";
import { refresher } from "../state/refresher";
import type { ShownSession } from "../state/session";
import { Declared } from "../ui/Declared";
import { Empty } from "../ui/parts";

export function PluginPanel({ session, panel }: { session: ShownSession; panel: Panel }) {
  const [latest, setLatest] = useState<SessionEvent>();
  const refresh = useMemo(() => {
    const range = { sessionId: session.id, types: [panel.event], newest: true, limit: 1 };
    return refresher(async () => setLatest((await call("session/history", range)).events[0]), 500);
  }, []);
  useEffect(refresh, [session.revision.value]);
  return (
    <div class="page">
      <div class="column wide">
        {latest ? (
          <Declared layout={panel.layout} value={panel.field ? recordOf(latest.data)[panel.field] : latest.data} />
        ) : (
          <Empty>{t("Nothing yet.")}</Empty>
        )}
      </div>
    </div>
  );
}
