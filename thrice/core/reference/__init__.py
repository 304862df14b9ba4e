"""The API's reference: the OpenAPI document, and ninja's page that shows it."""
