// What a panel would draw from its frames, once its overrides, units, colours and links are applied.

import * as data from "@grafana/data";
import { sceneGraph } from "@grafana/scenes";

const theme = data.createTheme();
const COLOURS = ["red", "orange", "yellow", "green", "blue"];

export function shown(panel, series, scene) {
  const replaceVariables = (text, scoped, format) => sceneGraph.interpolate(scene, text, scoped, format);
  const context = { fieldConfig: panel.fieldConfig, replaceVariables, theme, timeZone: "utc" };
  const frames = data.applyFieldOverrides({ ...context, data: series });
  const read = { stat: values, bargauge: values, table, timeseries: lines }[panel.type];
  return { title: panel.title, ...read(frames, panel.options, context) };
}

/** A value's text, then its colour unless that is the plain text's. */
function cell(display, coloured = true) {
  const hex = (colour) => data.colorManipulator.asHexString(colour).toLowerCase();
  const isShown = (name) => hex(theme.visualization.getColorByName(name)) === hex(display.color);
  const colour = coloured && display.color && COLOURS.find(isShown);
  return data.formattedValueToString(display) + (colour ? ` [${colour}]` : "");
}

function values(frames, { reduceOptions, textMode }, context) {
  const found = data.getFieldDisplayValues({ ...context, data: frames, reduceOptions });
  const named = (display) => (textMode === "value" ? [] : [display.title ?? ""]);
  return {
    rows: found.map(({ display }) => [...named(display), cell(display)]),
    numbers: found.map(({ display }) => [display.numeric]),
    sortedBy: named(found[0].display).length,
    scale: [found[0].field.min, found[0].field.max],
  };
}

function table(frames, { sortBy }) {
  if (frames.length > 1) throw new Error(`a table shows one frame, and has ${frames.length}`);
  if (!frames[0]?.length) return { rows: [], numbers: [], links: [] };
  const [frame] = frames;
  const nameOf = (field) => data.getFieldDisplayName(field, frame);
  const fields = frame.fields.filter((field) => !field.config.custom.hideFrom?.viz);
  const sortedBy = fields.findIndex((field) => nameOf(field) === sortBy[0].displayName);
  if (sortedBy < 0) throw new Error("a table is sorted by a column that it lacks");
  const order = sortedRows(fields[sortedBy], sortBy[0].desc);
  const isColoured = (field) => field.config.custom.cellOptions.type !== "auto";
  const numeric = fields.filter((field) => field.type === "number");
  const cells = (row) => fields.map((field) => cell(field.display(field.values[row]), isColoured(field)));
  const links = (row) => fields.flatMap((field) => field.getLinks({ valueRowIndex: row }));
  return {
    rows: [fields.map(nameOf), ...order.map(cells)],
    sortedBy,
    numbers: order.map((row) => numeric.map((field) => field.values[row])),
    links: order.map((row) => links(row).map((link) => link.href)),
  };
}

function sortedRows(field, descending) {
  const rows = { name: "row", values: field.values.map((_, row) => row) };
  return data.sortDataFrame(data.toDataFrame({ fields: [rows, field] }), 1, descending).fields[0].values;
}

/** Each line's name, and the levels that it passes through. */
function lines(frames) {
  const rows = frames
    .filter((frame) => frame.length)
    .map((frame) => {
      const field = frame.fields[1];
      const levels = field.values.map((value) => cell(field.display(value), false));
      return [
        data.getFieldDisplayName(field, frame, frames),
        ...levels.filter((level, at) => level !== levels[at - 1]),
      ];
    });
  return { rows, sortedBy: 0 };
}
