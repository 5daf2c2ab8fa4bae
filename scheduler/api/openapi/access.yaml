tags:
  - { name: Access, description: 'Sessions, users, tokens and the audit log. docs/access.md has the
        roles.' }
paths:
  /session:
    get:
      operationId: getSession
      summary: Who the caller is
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Identity' }
    post:
      operationId: signIn
      summary: Sign in with a password or an API token
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                username: { type: string }
                password: { type: string }
                token: { type: string }
      responses:
        '200':
          description: Sets the cookie `rota_session` and, after a password, `rota_browser`.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Identity' }
      security: []
    delete:
      operationId: signOut
      summary: Sign out
      responses:
        '204': { description: Done. }
  /session/password:
    put:
      operationId: changePassword
      summary: Change the caller's own password
      description: It ends the user's other sessions.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [current_password, password]
              additionalProperties: false
              properties:
                current_password: { type: string }
                password: { type: string }
      responses:
        '204': { description: Done. }
  /users:
    get:
      operationId: listUsers
      summary: List users
      parameters:
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/User' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: createUser
      summary: Create a user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, password, roles]
              additionalProperties: false
              properties:
                name: { type: string }
                password: { type: string, description: At least 8 characters. }
                roles: { $ref: '#/components/schemas/Roles' }
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/User' }
  /users/{name}:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    get:
      operationId: getUser
      summary: Read a user
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/User' }
    put:
      operationId: updateUser
      summary: Change a user's roles or password
      description: What is omitted is kept. A new password ends the user's sessions.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                roles: { $ref: '#/components/schemas/Roles' }
                password: { type: string }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/User' }
    delete:
      operationId: deleteUser
      summary: Delete a user
      responses:
        '204': { description: Done. }
  /tokens:
    get:
      operationId: listTokens
      summary: List API tokens
      parameters:
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/Token' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: createToken
      summary: Create an API token
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, roles]
              additionalProperties: false
              properties:
                name: { type: string }
                roles: { $ref: '#/components/schemas/Roles' }
                expires_at:
                  oneOf:
                    - { $ref: '#/components/schemas/Time' }
                    - { type: 'null' }
                expires_in: { $ref: '#/components/schemas/Duration' }
      responses:
        '201':
          description: With `token`, which is never shown again.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Token' }
  /tokens/{name}:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    delete:
      operationId: revokeToken
      summary: Revoke an API token
      responses:
        '204': { description: Done. }
  /audit:
    get:
      operationId: listAudit
      summary: Who changed or triggered what, newest first
      parameters:
        - { $ref: '#/components/parameters/group' }
        - name: actor
          in: query
          schema: { type: string }
        - name: action
          in: query
          schema: { type: string }
          description: Such as `job.update`.
        - name: job
          in: query
          schema: { type: integer }
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/AuditEntry' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
components:
  schemas:
    Roles:
      type: object
      description: A role for each group. `*` stands for all groups.
      additionalProperties:
        type: string
        enum: [viewer, operator, administrator]
    Identity:
      type: object
      required: [name, kind, roles, csrf_token, expires_at]
      additionalProperties: false
      properties:
        name: { type: string }
        kind:
          type: string
          enum: [user, token]
        roles: { $ref: '#/components/schemas/Roles' }
        csrf_token:
          type: [string, 'null']
          description: 'For a cookie session: send it as `X-CSRF-Token`.'
        expires_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
    User:
      type: object
      required: [name, roles, created_at]
      additionalProperties: false
      properties:
        name: { type: string }
        roles: { $ref: '#/components/schemas/Roles' }
        created_at: { $ref: '#/components/schemas/Time' }
    Token:
      type: object
      required: [name, roles, created_at, created_by, expires_at]
      additionalProperties: false
      properties:
        name: { type: string }
        roles: { $ref: '#/components/schemas/Roles' }
        token: { type: string }
        created_at: { $ref: '#/components/schemas/Time' }
        created_by: { type: string }
        expires_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
    AuditEntry:
      type: object
      required: [id, at, actor, action, group, job, target, detail, address]
      additionalProperties: false
      properties:
        id: { type: integer }
        at: { $ref: '#/components/schemas/Time' }
        actor: { type: string, description: "A user's name, or `token:NAME`." }
        action: { type: string }
        group:
          type: [string, 'null']
        job:
          type: [integer, 'null']
        target: { type: string, description: The name of what was acted on. }
        detail: { type: string }
        address: { type: string }
