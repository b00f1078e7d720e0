"""The checks find what agreement cannot show. They cover sources, claims, a second model, contracts and loops."""
