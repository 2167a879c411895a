// Opens a dashboard as a visitor does: the address sets some variables, the others resolve, and the queries run.

import * as scenes from "@grafana/scenes";
import { connect } from "./application.js";
import { shown } from "./panels.js";

const PIXELS_PER_COLUMN = 60;

export async function open({ dashboard, search, source, now }) {
  Date.now = () => now;
  const variables = dashboard.templating.list.map(variableOf);
  const panels = dashboard.panels.map((panel) => new scenes.SceneCanvasText({ text: "", $data: dataOf(panel) }));
  const layers = dashboard.annotations.list.map(
    (query) => new scenes.dataLayers.AnnotationsDataLayer({ name: query.name, query }),
  );
  const scene = new scenes.EmbeddedScene({
    $timeRange: new scenes.SceneTimeRange({ ...dashboard.time, timeZone: "utc" }),
    $variables: new scenes.SceneVariableSet({ variables }),
    controls: [...panels, ...layers],
  });
  connect(scene, source);
  scenes.syncStateFromSearchParams(scene, new URLSearchParams(search));
  const closers = [scene, ...panels, ...layers].map((each) => each.activate());
  try {
    const answers = await Promise.all(panels.map((panel) => loaded(panel.state.$data)));
    const marks = await Promise.all(layers.map(loaded));
    return {
      variables: Object.fromEntries(variables.map(stateOf)),
      panels: dashboard.panels.map((panel, index) => shown(panel, answers[index], scene)),
      marks: marks.flat().flatMap(eventsOf),
    };
  } finally {
    for (const close of closers) close();
  }
}

function variableOf({ type, multi, current, options, ...settings }) {
  const Variable = { query: scenes.QueryVariable, custom: scenes.CustomVariable }[type];
  const state = {
    isMulti: multi,
    defaultToAll: settings.includeAll,
    value: current?.value ?? "",
    text: current?.text ?? "",
  };
  return new Variable({ ...settings, ...state });
}

function dataOf({ datasource, targets, gridPos, transformations = [] }) {
  const maxDataPoints = gridPos.w * PIXELS_PER_COLUMN;
  const $data = new scenes.SceneQueryRunner({ datasource, queries: targets, maxDataPoints });
  return new scenes.SceneDataTransformer({ $data, transformations });
}

function loaded(provider) {
  return new Promise((resolve, reject) => {
    const look = ({ data }) => {
      if (data?.state === "Done") resolve(data.series);
      if (data?.state === "Error") reject(new Error((data.error ?? data.errors[0]).message));
    };
    provider.subscribeToState(look);
    look(provider.state);
  });
}

function stateOf({ state }) {
  if (state.error) throw new Error(`variable ${state.name}: ${state.error}`);
  return [state.name, { value: state.value, options: state.options.map((option) => option.value) }];
}

function eventsOf(frame) {
  const column = (name) => frame.fields.find((field) => field.name === name).values;
  return Array.from({ length: frame.length }, (_, row) => ["time", "title", "text"].map((name) => column(name)[row]));
}
