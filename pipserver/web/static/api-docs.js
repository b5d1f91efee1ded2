const domNode = document.getElementById("api");
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.url,
  defaultModelsExpandDepth: 0,
  filter: true, // only the routes in view are drawn, so the browser's own search misses the others
  syntaxHighlight: false, // it writes inline styles
  validatorUrl: null, // it is on the internet
});
