openapi: 3.0.3
info: { title: Notes, version: "1" }
security: [{ bearer: [] }]
components:
  securitySchemes: { bearer: { type: http, scheme: bearer } }
paths:
  /login:
    post: { security: [], responses: { 200: { description: A token. } } }
  /notes:
    get: { responses: { 200: { description: The user's notes. } } }
    post:
      requestBody:
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string } } }
      responses: { 201: { description: The new note. } }
  /notes/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get: { responses: { 200: { description: The note. } } }
    delete: { responses: { 200: { description: The note that was removed. } } }
