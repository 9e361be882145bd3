// A table with search, sorting and pages. Only one page is ever in the document.

/** @import { Child } from "./dom.js" */
import { html, patch } from "./dom.js";
import { count, UNKNOWN } from "./format.js";
import { button, empty } from "./widgets.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} value what is sorted and searched
 * @property {(row: Row) => Child} [cell] what is shown, if not the value
 * @property {string} [look] "number" sorts largest first, and "minor" is left out when narrow
 */

const PAGE_ROWS = 50;

/** @template Row */
export class Table {
  /** @type {Row[] | null} */
  #rows = null;
  #columns;
  #nothing;
  #order = { column: 0, direction: 1 };
  #first = 0;
  #body = html("tbody");
  #notice = html("div", {}, html("p", { class: "empty" }, "Loading…"));
  #range = html("span");
  #previous = button("Previous", null, () => this.#turn(-1));
  #next = button("Next", null, () => this.#turn(1));
  #pager = html("footer", { class: "pager", hidden: true }, this.#range);
  #titles;

  /**
   * @param {string} noun what the rows are, in the plural
   * @param {Column<Row>[]} columns
   * @param {string} advice shown when there are no rows
   */
  constructor(noun, columns, advice) {
    this.#columns = columns;
    this.#nothing = () => empty(`No ${noun}`, advice);
    const label = `Search ${noun}`;
    const input = () => this.#turn(-Infinity);
    this.search = html("input", { type: "search", placeholder: label, "aria-label": label, input });
    this.#titles = columns.map(({ title, look }, index) => {
      const sorter = button(title, null, () => this.sortBy(index));
      return html("th", { scope: "col", class: look }, sorter);
    });
    const head = html("thead", {}, html("tr", {}, this.#titles));
    const table = html("table", { "aria-label": noun }, head, this.#body);
    this.#pager.append(this.#previous, this.#next);
    const scroller = html("div", { class: "scroller" }, table);
    this.element = html("div", { class: "card listing" }, scroller, this.#notice, this.#pager);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#draw();
  }

  /** Stops saying that rows are on their way. */
  giveUp() {
    if (!this.#rows) patch(this.#notice);
  }

  /**
   * Choosing the same column again turns the order round.
   * @param {number} column
   */
  sortBy(column) {
    const usual = this.#columns[column].look?.includes("number") ? -1 : 1;
    const direction = column === this.#order.column ? -this.#order.direction : usual;
    this.#order = { column, direction };
    this.#turn(-Infinity);
  }

  /** @param {number} pages */
  #turn(pages) {
    this.#first = Math.max(0, this.#first + pages * PAGE_ROWS);
    this.#draw();
  }

  /** @param {Row[]} rows */
  #select(rows) {
    const sought = this.search.value.trim().toLowerCase();
    const searched = this.#columns.filter(({ look }) => !look?.includes("number"));
    /** @param {Row} row */
    const matches = (row) =>
      searched.some(({ value }) => `${value(row) ?? ""}`.toLowerCase().includes(sought));
    const { column, direction } = this.#order;
    const key = this.#columns[column].value;
    return (sought ? rows.filter(matches) : rows).toSorted((one, other) => {
      const [left, right] = [key(one) ?? null, key(other) ?? null];
      // What is unknown comes last in both directions.
      if (left === null || right === null) return Number(left === null) - Number(right === null);
      return direction * (Number(left > right) - Number(left < right));
    });
  }

  #draw() {
    if (!this.#rows) return;
    const rows = this.#select(this.#rows);
    const lastPage = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
    this.#first = Math.min(this.#first, lastPage * PAGE_ROWS);
    const end = Math.min(rows.length, this.#first + PAGE_ROWS);
    patch(
      this.#body,
      rows.slice(this.#first, end).map((row) => this.#line(row)),
    );
    this.#titles.forEach((title, index) => {
      const word = this.#order.direction > 0 ? "ascending" : "descending";
      title.ariaSort = index === this.#order.column ? word : null;
    });
    const unmatched = () => empty("Nothing matches", "Try a shorter search.");
    patch(this.#notice, rows.length === 0 && (this.#rows.length ? unmatched : this.#nothing)());
    patch(this.#range, `${count(this.#first + 1)}–${count(end)} of ${count(rows.length)}`);
    this.#pager.hidden = rows.length <= PAGE_ROWS;
    this.#previous.ariaDisabled = String(this.#first === 0);
    this.#next.ariaDisabled = String(end === rows.length);
  }

  /** @param {Row} row */
  #line(row) {
    const cells = this.#columns.map(({ value, cell, look }) => {
      const plain = value(row) ?? "";
      const isCount = typeof plain === "number" && look?.includes("number");
      const text = isCount ? count(plain) : `${plain}`.trim() || UNKNOWN;
      return html("td", { class: look }, cell ? cell(row) : text);
    });
    return html("tr", {}, cells);
  }
}
