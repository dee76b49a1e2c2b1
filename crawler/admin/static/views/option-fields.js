// A form's fields for the declared options, and what the reader has changed in them.

import { optionNamed } from "../declared.js";
import { t, withLabels, worded } from "../i18n.js";
import { area, check, field, input, select } from "../parts.js";

export const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

export const controlOf = ({ kind, repeats }) => (!kind.metavar ? "switch" : kind.choices.length ? "choice" : repeats ? "lines" : "line");

export const helpOf = (option) => withLabels(worded(option.help)).replace(/`(.+?)`/g, "“$1”");

const asText = (value) => [value ?? ""].flat().join("\n");

/** `given` has values as the server writes them. An empty field means the default. */
export function optionField(name, given) {
  const option = optionNamed(name);
  const [label, help, control] = [worded(option.label), helpOf(option), controlOf(option)];
  if (control === "switch") return check(name, label, given[name], help);
  const [labels, value] = [option.kind.choices.map(([choice, wording]) => [choice, worded(wording)]), asText(given[name])];
  const usual = new Map(labels).get(option.default) ?? option.default.split(";")[0];
  const placeholder = usual ? t("Default: {choice}", { choice: usual }) : "";
  if (control === "choice") return field(label, select(name, [["", placeholder || t("None")], ...labels], value), help);
  if (control === "line") return field(label, input(name, { value, placeholder }), help);
  return field(label, area(name, 3, { placeholder: t("One a line") }, value), help);
}

/** The options whose fields differ from `before`, and those that must first go back to their defaults. */
export function changesIn(form, before) {
  const [options, reset] = [{}, []];
  for (const { name, value: text, checked } of form.elements) {
    if (!optionNamed(name)) continue;
    const control = controlOf(optionNamed(name));
    const value = { switch: checked, lines: linesOf(text) }[control] ?? text.trim();
    if (asText(value || "") === asText(before[name] || "")) continue;
    if (before[name]) reset.push(name);
    if (asText(value || "")) options[name] = value;
  }
  return { options, reset };
}
