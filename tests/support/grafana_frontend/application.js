// What Grafana's application registers at start-up, and its packages then look up.

import * as data from "@grafana/data";
import { PrometheusDatasource } from "@grafana/prometheus";
import * as runtime from "@grafana/runtime";
import { registerRuntimeDataSource, sceneGraph } from "@grafana/scenes";
import { catchError, from, map, of } from "rxjs";
import { answer } from "./server.js";

const isNumeric = (field) => field.type === data.FieldType.number;

function setting(id, process, shouldApply = () => true) {
  const isCustom = id.startsWith("custom.");
  return { id, name: id, path: id.replace("custom.", ""), isCustom, process, shouldApply };
}

data.standardFieldConfigEditorRegistry.setInit(() => [
  { ...setting("displayName", data.displayNameOverrideProcessor), settings: { expandTemplateVars: true } },
  ...["unit", "noValue"].map((id) => setting(id, data.stringOverrideProcessor)),
  ...["min", "max", "decimals"].map((id) => setting(id, data.numberOverrideProcessor, isNumeric)),
  ...["color", "custom.cellOptions", "custom.hideFrom.viz"].map((id) => setting(id, data.identityOverrideProcessor)),
  setting("links", data.dataLinksOverrideProcessor),
  setting("mappings", data.valueMappingsOverrideProcessor),
  setting("thresholds", data.thresholdsOverrideProcessor),
]);

data.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(data.standardTransformers))].map((each) => ({ ...each, transformation: async () => each })),
);

runtime.setRunRequest((source, request, query = (each) => source.query(each)) => {
  const outcome = (series, error) => ({
    state: error ? "Error" : "Done",
    series,
    error,
    request,
    timeRange: request.range,
  });
  return from(query(request)).pipe(
    map((response) => outcome(response.data, response.error)),
    catchError((error) => of(outcome([], error))),
  );
});

let source;
let openScene;

runtime.setTemplateSrv({ replace: (text, scoped, format) => sceneGraph.interpolate(openScene, text, scoped, format) });

/** Sends this scene's queries to a provisioned data source. Only its address may differ between calls. */
export function connect(scene, provisioned) {
  const scrapeMs = data.rangeUtil.intervalToMs(provisioned.jsonData.timeInterval);
  const respond = async (request) => ({ data: await answer(provisioned.url, scrapeMs, request) });
  const settings = { ...provisioned, meta: { id: provisioned.type } };
  runtime.setBackendSrv({ fetch: (request) => from(respond(request)) });
  runtime.setDataSourceSrv({ getInstanceSettings: () => settings });
  openScene = scene;
  if (!source) {
    // With no cache, one test's label values cannot reach the next.
    source = new PrometheusDatasource({ ...settings, jsonData: { ...settings.jsonData, cacheLevel: "None" } });
    registerRuntimeDataSource({ dataSource: source });
  }
}
