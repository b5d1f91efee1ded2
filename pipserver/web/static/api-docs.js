const domNode = document.getElementById("api");
// Highlighting writes inline styles, and the validator is on the internet.
SwaggerUIBundle({ domNode, url: domNode.dataset.url, syntaxHighlight: false, validatorUrl: null, defaultModelsExpandDepth: 0 });
