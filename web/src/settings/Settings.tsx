import { t } from "../i18n";
import { Header } from "../shell/Header";
import { go } from "../state/route";
import { Tabs, type Option } from "../ui/parts";
import { General } from "./General";
import { Plugins } from "./Plugins";
import { Presets } from "./Presets";
import { Providers } from "./Providers";
import { Rules } from "./Rules";

const views = { general: General, providers: Providers, presets: Presets, approvals: Rules, plugins: Plugins };

export const settingsParts = (): Option[] => [
  ["general", t("General")],
  ["providers", t("Providers")],
  ["presets", t("Presets")],
  ["approvals", t("Approvals")],
  ["plugins", t("Plugins")],
];

export function Settings({ part = "general" }: { part?: string }) {
  const View = Object.hasOwn(views, part) ? views[part as keyof typeof views] : General;
  return (
    <>
      <Header title={t("Settings")}>
        <Tabs
          label={t("Settings")}
          tabs={settingsParts()}
          current={part}
          onChoose={(subject) => go({ page: "settings", subject })}
        />
      </Header>
      <div class="page">
        <div class="column stack settings">
          <View />
        </div>
      </div>
    </>
  );
}
