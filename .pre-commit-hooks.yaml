- id: grammarkit-check
  name: grammarkit check
  description: Report the faults of grammars, JSON Schemas and OpenAPI documents.
  entry: grammarkit check
  language: python
  files: '(?i)(\.(ebnf|gbnf|abnf|lark|regex)|(^|[./_-])(schema|openapi|swagger)\.(json|ya?ml))$'
