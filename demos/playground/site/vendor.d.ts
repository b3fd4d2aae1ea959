// The build copies these npm packages into vendor/. Their types stay in node_modules.
declare module "*/vendor/pyodide/pyodide.mjs" {
  export * from "pyodide";
}
declare module "*/vendor/viz/viz.js" {
  export * from "@viz-js/viz";
}
declare module "*/vendor/katex/katex.mjs" {
  export { default } from "katex";
}
