rota_embed(rota_api dashboard_files "${PROJECT_SOURCE_DIR}/web/dist")
