import json
from pathlib import Path

import jsonschema
import openapi_spec_validator
from pydantic_asyncapi import AsyncAPI

from stream_app.web import schemas

DOCS = Path(__file__).parents[2] / "docs"


def test_the_generated_files_are_current():
    on_disk = {path.relative_to(DOCS).as_posix(): path.read_text() for path in DOCS.glob("schemas/*")}
    on_disk["asyncapi.json"] = (DOCS / "asyncapi.json").read_text()
    assert on_disk == schemas.files(), "run: python -m stream_app.web.schemas docs"


def test_the_documents_follow_their_standards(site):
    site.serve()
    openapi_spec_validator.validate(site.get("/openapi.json"))
    AsyncAPI.model_validate(schemas.asyncapi())
    for schema in schemas.asyncapi()["components"]["schemas"].values():
        jsonschema.Draft7Validator.check_schema(schema)
    for path in DOCS.glob("schemas/*"):
        jsonschema.Draft202012Validator.check_schema(json.loads(path.read_text()))
