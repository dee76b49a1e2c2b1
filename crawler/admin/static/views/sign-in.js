import { signIn } from "../api.js";
import { h } from "../dom.js";
import { t } from "../i18n.js";
import { field, form, input } from "../parts.js";
import { brand, preferences } from "../shell.js";

export function signInPage() {
  const token = input("token", { type: "password", required: true, autofocus: true, pattern: "[ -~]+" });
  const hint = t("It is in the file admin-token in the data folder, unless CRAWLER_ADMIN_TOKEN sets it.");
  return h(
    "main.sign-in",
    brand(),
    form(
      ".panel.stack",
      (values) => signIn({ token: values.token.trim() }),
      h("h1", t("Sign in")),
      h("p.muted", t("Open the link that the admin printed when it started, or paste its token.")),
      field(t("Token"), token, hint),
      h("button.primary", t("Sign in")),
    ),
    preferences(),
  );
}
