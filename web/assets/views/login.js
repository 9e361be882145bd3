// The login form.

import { logIn } from "../parts/api.js";
import { html, replace } from "../parts/dom.js";
import { field, form } from "../parts/widgets.js";

/**
 * @param {string} why the last session ended, if the user did not end it
 * @param {() => Promise<unknown>} enter
 */
export function showLogin(why, enter) {
  const user = html("input", { autocomplete: "username", autocapitalize: "none", required: true });
  const password = html("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
  });
  const submit = () =>
    logIn(user.value, password.value).then(enter, (error) => {
      password.select();
      throw error.status === 401 ? new Error("The user name or the password is wrong.") : error;
    });
  const fields = [field("User", user), field("Password", password)];
  const panel = html(
    "div",
    { class: "card" },
    html("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
    html("h1", {}, "Log in to PairMQ"),
    why !== "" && html("p", { role: "status" }, why),
    form(submit, fields, html("button", { class: "primary" }, "Log in")),
  );
  const command = html("code", {}, "pairmq user add QMGR NAME --group mqm");
  const advice = html("p", {}, "No user yet? Add an administrator with", command);
  replace(document.body, html("main", { class: "login" }, panel, advice));
  user.focus();
}
